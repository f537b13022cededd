import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from spacy_cner.network.batch import Batch
from spacy_cner.network.kernels.tiles import HAS_BYTES
from spacy_cner.network.lattice import Lstm, scan, scan_in_torch


def by_the_equations(x_c, x_w, w_c, w_w, w_l, words):
    """One sentence, one character at a time. `words` are (b, e) pairs, one a row of x_w."""
    width = len(w_c)
    hs, cs = [], []
    h = c = x_c.new_zeros(width)
    for t, x in enumerate(x_c):
        z_i, z_f, z_o, z_c = (x[: 4 * width] + h @ w_c).split(width)
        i, f, o, candidate = z_i.sigmoid(), z_f.sigmoid(), z_o.sigmoid(), z_c.tanh()  # (1)-(4)
        gates, cells = [i], [candidate]
        for (b, e), x_word in zip(words, x_w, strict=True):
            if e == t:
                z_i, z_f, z_c = (x_word + hs[b] @ w_w).split(width)  # (7)-(9)
                cells.append(z_f.sigmoid() * cs[b] + z_i.sigmoid() * z_c.tanh())  # (10)
                gates.append((x[4 * width :] + cells[-1] @ w_l).sigmoid())  # (11)
        if len(cells) > 1:
            c = (torch.stack(gates).softmax(0) * torch.stack(cells)).sum(0)  # (12)
        else:
            c = f * c + i * candidate  # (5)
        h = o * c.tanh()  # (6)
        hs.append(h)
        cs.append(c)
    return torch.stack(hs)


@st.composite
def sentences(draw):
    size = draw(st.integers(1, 9))
    spans = [(b, e) for b in range(size) for e in range(b + 1, size)]
    return size, draw(st.lists(st.sampled_from(spans), max_size=7)) if spans else []


def on_gpu(function):
    def run(*inputs):
        return function(*(x.cuda() for x in inputs[:-1]), inputs[-1]).cpu()

    skip = pytest.mark.skipif(not torch.cuda.is_available(), reason="No GPU")
    return pytest.param(run, marks=skip, id=f"{function.__name__} on a GPU")


@pytest.mark.parametrize("function", [scan, scan_in_torch, on_gpu(scan)])
@settings(derandomize=True, deadline=None, max_examples=40)
@given(
    st.lists(sentences(), min_size=1, max_size=7), st.sampled_from([1, 7, 16, 100]), st.booleans()
)
def test_batched_values_and_gradients_follow_the_equations(function, drawn, width, reverse):
    matches = [np.array([(*w, 0, 0, 0) for w in words], int).reshape(-1, 5) for _, words in drawn]
    batch = Batch(["字" * size for size, _ in drawn], matches)
    torch.manual_seed(0)
    inputs = [
        3 * torch.randn(len(batch.chars), 5 * width),
        torch.randn(len(batch.words), 3 * width),
    ]
    inputs += [torch.randn(width, gates * width) / width**0.5 for gates in (4, 3, 1)]
    exact = [x.double().requires_grad_() for x in inputs]
    inputs = [x.requires_grad_() for x in inputs]

    expected = []
    chars, words = exact[0].split(list(batch.lengths)), exact[1].split([len(m) for m in matches])
    for (size, spans), x_c, x_w in zip(drawn, chars, words, strict=True):
        if reverse:
            mirrored = [(size - 1 - e, size - 1 - b) for b, e in spans]
            expected.append(by_the_equations(x_c.flip(0), x_w, *exact[2:], mirrored).flip(0))
        else:
            expected.append(by_the_equations(x_c, x_w, *exact[2:], spans))
    expected = torch.cat(expected)

    actual = function(*inputs, batch.plans[reverse])
    torch.testing.assert_close(actual, expected.float(), atol=1e-5, rtol=1e-4)
    with torch.no_grad():
        # Inference on a CPU rounds the weights to small integers.
        inferred = function(*inputs, batch.plans[reverse])
    torch.testing.assert_close(inferred, expected.float(), atol=5e-2 if HAS_BYTES else 2e-3, rtol=0)
    upstream = torch.randn_like(actual)
    gradients = torch.autograd.grad(actual, inputs, upstream, materialize_grads=True)
    wanted = torch.autograd.grad(expected, exact, upstream.double(), materialize_grads=True)
    for gradient, reference in zip(gradients, wanted, strict=True):
        torch.testing.assert_close(gradient, reference.float(), atol=1e-4, rtol=1e-3)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_with_no_words_it_is_torchs_lstm(dtype):
    torch.manual_seed(0)
    ours, theirs = Lstm(5, 6).to(dtype), torch.nn.LSTM(5, 6).to(dtype)
    order = torch.arange(24).view(4, 6)[[0, 1, 3, 2]].flatten()  # torch's is i, f, candidate, o
    weights = ours.project.weight[order], ours.w_c.T[order], ours.project.bias[order], 0
    for parameter, value in zip(theirs.parameters(), weights, strict=True):
        parameter.data[:] = value
    batch = Batch(["字" * 4, "字" * 9], [np.array([[0, 2, 0, 0, 0]]), np.empty((0, 5), int)])
    x = torch.randn(13, 5, dtype=dtype, requires_grad=True)
    actual, expected = (
        ours(x, batch.plain_plans[0]),
        torch.cat([theirs(s)[0] for s in x.split([4, 9])]),
    )
    torch.testing.assert_close(actual, expected)
    d_x, d_w = torch.autograd.grad(actual.square().sum(), (x, ours.w_c))
    wanted = torch.autograd.grad(expected.square().sum(), (x, theirs.weight_hh_l0))
    torch.testing.assert_close((d_x, d_w.T[order]), wanted)

import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from spacy_cner.network.kernels.tiles import HAS_BYTES
from spacy_cner.network.linear import Linear


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.integers(0, 70), st.integers(1, 900), st.integers(1, 140), st.booleans())
def test_rounded_inference_is_close_and_each_row_stands_alone(rows, inputs, outputs, extreme):
    torch.manual_seed(0)
    layer, x = Linear(inputs, outputs), torch.randn(rows, inputs)
    if extreme:  # every product is as large as can be, so a sum that can overflow will
        layer.weight.data[:], x[:] = -1 / inputs, 1
    x[::3] *= 1000
    x[1::7] = 0
    exact = layer(x).detach()
    with torch.no_grad():
        together = layer(x)
        assert all(torch.equal(layer(x[i : i + 1])[0], together[i]) for i in range(rows))
    error = 2e-2 if HAS_BYTES else 2e-3
    assert ((together - exact).abs() <= error * x.abs().amax(1, keepdim=True) + 1e-6).all()

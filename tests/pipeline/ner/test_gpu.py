"""A pipeline on a GPU, against the same on a CPU. The tests need CUDA and CuPy."""

import pytest
import spacy
import torch
from spacy.tokens import DocBin
from spacy.training import Example
from thinc.api import use_ops
from thinc.compat import has_cupy_gpu

from spacy_cner.corpus.docbin import read_docbin

pytestmark = pytest.mark.skipif(not (has_cupy_gpu and torch.cuda.is_available()), reason="No GPU")


@pytest.fixture
def on_gpu(model_path):
    with use_ops("cupy"):
        nlp = spacy.load(model_path)
    assert nlp.get_pipe("ner").shim.network.decoder.transitions.is_cuda
    return nlp


@pytest.fixture
def texts(trained):
    return ["", " \r\n", *(record.text for record in read_docbin(trained / "corpus/train.spacy"))]


def entities(docs):
    return [[(e.start_char, e.end_char, e.label_) for e in doc.ents] for doc in docs]


def test_it_finds_what_a_cpu_finds(nlp, on_gpu, texts):
    expected = entities(nlp.pipe(texts))
    assert any(expected)
    assert entities(on_gpu.pipe(texts)) == entities(map(on_gpu, texts)) == expected


def test_it_learns_and_then_opens_on_a_cpu(on_gpu, trained, texts, tmp_path):
    docs = list(DocBin().from_disk(trained / "corpus/train.spacy").get_docs(on_gpu.vocab))
    for doc in docs:
        doc.ents = [ent for ent in doc.ents if ent.label_ != "DRUG"]
        doc.spans.clear()
    examples = [Example(on_gpu.make_doc(doc.text), doc) for doc in docs]
    optimiser = spacy.registry.optimizers.get("Adam.v1")(0.005)
    losses = [on_gpu.update(examples, sgd=optimiser, drop=0.1)["ner"] for _ in range(20)]
    assert losses[-1] < losses[0] / 4
    on_gpu.to_disk(tmp_path)
    with use_ops("numpy"):
        on_cpu = spacy.load(tmp_path)
    assert entities(on_cpu.pipe(texts)) == entities(on_gpu.pipe(texts))

"""Training the component, from Python and through `spacy train`."""

import pytest
import spacy
import torch
from spacy.training import Example
from spacy.util import fix_random_seed
from thinc.api import SGD, Adam, RAdam

from spacy_cner.errors import CnerError
from spacy_cner.network import precision

DATA = [
    ("患者因胃癌入院。", [(3, 5, "DISEASE")]),
    ("口服 阿司匹林，胃癌术后。", [(3, 7, "DRUG"), (8, 10, "DISEASE")]),
    ("一般情况可。", []),
]


def start(data=DATA, **config):
    fix_random_seed(0)
    nlp = spacy.blank("zh")
    nlp.add_pipe("cner", name="ner", config={"augment_layouts": 0.0, **config})
    examples = [Example.from_dict(nlp.make_doc(t), {"entities": spans}) for t, spans in data]
    nlp.initialize(lambda: examples)
    return nlp, examples


def gradients(nlp, batches, **options):
    network, losses = nlp.get_pipe("ner").shim.network, {}
    network.zero_grad()
    for batch in batches:
        nlp.update(batch, sgd=False, losses=losses, **options)
    return losses["ner"], [p.grad.clone() for p in network.parameters() if p.requires_grad]


@pytest.mark.slow
@pytest.mark.parametrize("optimiser", [Adam(0.01), RAdam(0.05), SGD(0.2)])
def test_the_default_component_overfits_with_no_pretraining(optimiser):
    nlp, examples = start()
    for _ in range(80):
        nlp.update(examples, sgd=optimiser)
    assert nlp.evaluate(examples)["ents_f"] == 1


def test_a_batch_of_32_gives_the_sum_over_its_sentences(model_path):
    nlp = spacy.load(
        model_path,
        config={
            "components.ner.match_dropout": 0.0,
            "components.ner.augment_layouts": 0.0,
            "components.ner.mixed_precision": False,
        },
    )
    data = [(text + "肝" * n, spans) for n in range(11) for text, spans in DATA][:32]
    examples = [Example.from_dict(nlp.make_doc(t), {"entities": spans}) for t, spans in data]
    loss, together = gradients(nlp, [examples])
    total, apart = gradients(nlp, [[example] for example in examples])
    assert loss == pytest.approx(total, rel=1e-4) and loss > 1
    torch.testing.assert_close(together, apart, atol=1e-3, rtol=1e-3)


@pytest.mark.slow
@pytest.mark.parametrize("size", [199, 200, 201, 255, 256, 257, 1000])
def test_training_reads_a_long_sentence_to_its_end(size):
    text = "可" * (size - 2) + "胃癌"
    nlp, examples = start([(text, [(size - 2, size, "DISEASE")])])
    optimiser = Adam(0.02)
    for _ in range(40):
        nlp.update(examples, sgd=optimiser)
    assert [(e.start_char, e.end_char) for e in nlp(text).ents] == [(size - 2, size)]


def test_the_loss_trims_white_space_at_an_entitys_edge(nlp):
    def loss(start):
        example = Example.from_dict(nlp.make_doc("口服 阿司匹林"), {})
        example.reference.ents = [example.reference.char_span(start, 7, "DRUG")]
        return gradients(blank, [[example]])[0]

    blank, _ = start(match_dropout=0.0)
    assert loss(2) == loss(3)


def test_unannotated_text_teaches_nothing():
    nlp, _ = start()
    loss, found = gradients(nlp, [[Example.from_dict(nlp.make_doc("患者因胃癌入院"), {})]])
    assert loss == 0 and not any(gradient.any() for gradient in found)


def test_dropout_and_averaging_take_effect():
    nlp, examples = start(match_dropout=0.0)
    assert gradients(nlp, [examples])[0] == gradients(nlp, [examples])[0]
    assert gradients(nlp, [examples], drop=0.5)[0] != gradients(nlp, [examples])[0]
    optimiser = Adam(0.01, use_averages=True)
    for _ in range(3):
        nlp.update(examples, sgd=optimiser)
    own = nlp.get_pipe("ner").to_bytes()
    with nlp.use_params(optimiser.averages):
        assert nlp.get_pipe("ner").to_bytes() != own
    assert nlp.get_pipe("ner").to_bytes() == own


def test_the_same_seed_gives_the_same_model_through_plain_spacy_train(cli, trained, tmp_path):
    def weights(name, seed):
        cli("cner", "pretrain", trained / "lattice.cfg", trained / "corpus", tmp_path / name)
        paths = [f"--paths.{split}={trained}/corpus/{split}.spacy" for split in ("train", "dev")]
        settings = ["--training.max_steps=5", f"--system.seed={seed}", "-o", tmp_path / "out"]
        cli(
            "train",
            trained / "lattice.cfg",
            *paths,
            "--paths.pretrained",
            tmp_path / name,
            *settings,
        )
        return (tmp_path / "out/model-last/ner/weights.safetensors").read_bytes()

    assert weights("a", 1) == weights("b", 1) != weights("a", 2)


def test_mistakes_are_explained():
    nlp = spacy.blank("zh")
    nlp.add_pipe("cner")
    with pytest.raises(CnerError, match="no weights"):
        nlp("胃癌")
    with pytest.raises(CnerError, match="no entities"):
        nlp.initialize()
    with pytest.raises(CnerError, match="spacy cner pretrain"):
        start(model={"embedders": {"elmo": {"@architectures": "spacy-cner.Elmo.v1"}}})


def test_a_default_part_is_left_out_with_null(tmp_path):
    nlp, _ = start(model={"embedders": {"bigrams": None}})
    nlp.to_disk(tmp_path)
    assert list(spacy.load(tmp_path).get_pipe("ner").shim.network.embedders) == ["chars"]


def test_training_continues_from_a_base_with_a_new_label(cli, make_corpus, trained, tmp_path):
    base, corpus = tmp_path / "base", tmp_path / "corpus"
    old = spacy.load(trained / "training/model-best")
    old.get_pipe("cner_assertion").add_cues({"absent before": "拔除"})
    old.to_disk(base)
    make_corpus(
        tmp_path / "icu", ["患者口服[阿司匹林 DRUG]，留置[导尿管 DEVICE]。", "拔除[胃管 DEVICE]。"]
    )
    cli("cner", "prepare", "icu", tmp_path, corpus, "--no-thuocl")
    cli("cner", "pretrain", trained / "lattice.cfg", corpus, tmp_path / "p", "--base", base)
    options = ["--base", base, "--training.max_steps", 50, "--workflow.final_epochs", 0]
    cli("cner", "train", trained / "lattice.cfg", corpus, tmp_path / "p", tmp_path / "t", *options)
    nlp = spacy.load(tmp_path / "t/model-best")
    assert nlp.get_pipe("ner").labels == (*old.get_pipe("ner").labels, "DEVICE")
    assert [(e.text, e.label_, e._.assertion) for e in nlp("拔除胃管。").ents] == [
        ("胃管", "DEVICE", "absent")
    ]
    assert nlp("患者因胃癌行胃癌根治术，术后予奥沙利铂化疗。").ents[1].label_ == "OPERATION"
    assert [corpus["name"] for corpus in nlp.meta["cner"]["corpora"]] == ["ward", "icu"]


def test_an_adversarial_input_adds_the_gradient_of_a_worse_case():
    def flat(**config):
        nlp, examples = start(match_dropout=0.0, **config)
        loss, found = gradients(nlp, [examples])
        return loss, torch.cat([gradient.flatten() for gradient in found])

    (loss, plain), (_, near), (same, far) = (flat(adversarial=size) for size in (0, 1e-4, 3))
    assert loss == same
    torch.testing.assert_close(near, 2 * plain, atol=1e-3, rtol=1e-3)
    assert (far - plain).norm() > plain.norm()


@pytest.mark.parametrize("bfloat16", [True, False])
def test_mixed_precision_gives_nearly_the_same_gradients(monkeypatch, bfloat16):
    # A CPU that lacks bfloat16 emulates it.
    monkeypatch.setattr(precision, "has_bfloat16", lambda: bfloat16)
    if not (bfloat16 or precision.has_short_integers()):
        pytest.skip("this CPU has no AVX2")

    def flat(mixed):
        nlp, examples = start(match_dropout=0.0, mixed_precision=mixed)
        return torch.cat([gradient.flatten() for gradient in gradients(nlp, [examples])[1]])

    assert 0 < (flat(True) - flat(False)).norm() < 0.02 * flat(False).norm()

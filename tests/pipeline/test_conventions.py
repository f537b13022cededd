"""What a spaCy user expects of any component."""

import subprocess
import sys
from importlib.metadata import distribution
from itertools import count

import pytest
import spacy
from spacy.tokens import Doc, DocBin
from spacy.training import Example

NOTE = "患者因胃癌行胃癌根治术，术后予奥沙利铂化疗。"


def python(code, *arguments):
    command = [sys.executable, "-X", "utf8", "-W", "error:::spacy_cner", "-c", code, *arguments]
    subprocess.run(command, check=True, timeout=300)


def test_a_trained_pipeline_resumes_training_and_learns(trained):
    nlp = spacy.load(
        trained / "training/model-best", config={"components.ner.augment_layouts": 0.0}
    )
    assert nlp.create_optimizer().learn_rate > 0
    optimiser, losses = nlp.resume_training(), [{}, {}]
    examples = [Example.from_dict(nlp.make_doc("予甲乙化疗"), {"entities": [(1, 3, "LAB")]})]
    for step in range(12):
        nlp.update(examples, sgd=optimiser, losses=losses[step // 6])
    assert losses[1]["ner"] < 0.95 * losses[0]["ner"]


@pytest.mark.parametrize("config", ["lattice", "fast", "papers/elmo-lattice"])
def test_spacys_debug_commands_take_the_configs(cli, trained, config, tmp_path):
    # spaCy counts fewer than 100 examples as an error.
    docs, blank = DocBin(), spacy.blank("zh")
    for doc in blank.pipe(f"胃癌{number}" for number in range(100)):
        doc.ents = [doc.char_span(0, 2, "DISEASE")]
        docs.add(doc)
    docs.to_disk(tmp_path / "train.spacy")
    path = trained / f"{config}.cfg"
    paths = [
        f"--paths.train={tmp_path}/train.spacy",
        f"--paths.dev={trained}/corpus/dev.spacy",
        f"--paths.pretrained={trained}/pretrained",
    ]
    assert "Config is valid" in cli("debug", "config", path, *paths)
    assert "Corpus is loadable" in cli("debug", "data", path, *paths)
    assert "model looks good" in cli("debug", "model", path, "ner", *paths)


def test_confidence_goes_to_json_and_back(nlp):
    doc = nlp(NOTE)
    saved = doc.to_json(underscore=["confidence"])
    confidences = [ent._.confidence for ent in doc.ents]
    assert [row["value"] for row in saved["underscore_span"]["confidence"]] == confidences
    assert [ent._.confidence for ent in Doc(nlp.vocab).from_json(saved).ents] == confidences


@pytest.mark.parametrize("batch_size", [1, 5])
def test_a_live_queue_is_not_read_past_the_batch(nlp, batch_size):
    taken = count()
    next(nlp.pipe((NOTE for _ in taken), batch_size=batch_size))
    assert next(taken) == batch_size


def test_the_error_handler_gets_the_note_whose_prediction_failed(model_path, monkeypatch):
    nlp, failed = spacy.load(model_path), []
    lexicon = nlp.get_pipe("ner").lexicon
    find = lexicon.find
    monkeypatch.setattr(lexicon, "find", lambda text: 1 / 0 if "坏" in text else find(text))
    nlp.set_error_handler(lambda name, _, docs, error: failed.append((name, docs[0].text)))
    assert [len(doc.ents) for doc in nlp.pipe([NOTE, "坏", NOTE])] == [3, 3]
    assert failed == [("ner", "坏")]


def test_entities_merge_into_tokens_and_keep_their_spans(model_path):
    nlp = spacy.load(model_path)
    before = nlp(NOTE)
    nlp.add_pipe("cner_merge_entities")
    doc = nlp(NOTE)
    assert [len(ent) for ent in doc.ents] == [1, 1, 1]

    def rows(doc):
        return [(s.text, s.label_, s._.confidence, s._.assertion) for s in doc.spans["cner"]]

    assert rows(doc) == rows(before) and doc.spans.keys() == before.spans.keys()


def test_a_hosts_own_attribute_is_left_alone(model_path):
    python(
        f"""
import sys, spacy
from spacy.tokens import Span
spacy.blank("en")
assert not Span.has_extension("confidence") and not Span.has_extension("assertion")
Span.set_extension("confidence", default="theirs")
ent = spacy.load(sys.argv[1])({NOTE!r}).ents[0]
assert ent._.confidence == "theirs" and ent._.cner_confidence > 0.5
""",
        model_path,
    )


def test_one_call_lets_a_process_read_stored_attributes(nlp, tmp_path):
    doc = nlp(NOTE)
    DocBin(docs=[doc], store_user_data=True).to_disk(tmp_path / "a.spacy")
    python(
        f"""
import sys, spacy
from spacy_cner.pipeline.attributes import register_attributes
register_attributes()
(doc,) = spacy.tokens.DocBin().from_disk(sys.argv[1]).get_docs(spacy.Vocab())
ent = doc.ents[0]
assert (ent._.confidence, ent._.assertion) == ({doc.ents[0]._.confidence}, "present")
""",
        tmp_path / "a.spacy",
    )


def test_the_entry_points_are_what_we_register():
    points = distribution("spacy-cner").entry_points
    assert all(point.load() for point in points)
    listed = {(point.group.partition("_")[2], point.name) for point in points}
    registered = {
        (registry, name)
        for registry in spacy.registry.get_registry_names()
        if not registry.startswith("_") and registry not in ("languages", "cli")
        for name in getattr(spacy.registry, registry).get_all()
        if name.startswith(("spacy-cner.", "cner"))
    }
    assert registered == listed - {("cli", "cner")}

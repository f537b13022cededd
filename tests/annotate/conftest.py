import json

import numpy as np
import pytest
import spacy
from spacy.cli import app
from spacy.language import Language
from spacy.tokens import Span
from typer.testing import CliRunner

import spacy_cner.cli  # noqa: F401
from spacy_cner.pipeline.attributes import CODES, DETAILS

TERMS = {"腹痛": "SYMPTOM", "发热": "SYMPTOM", "高血压": "DISEASE", "胃": "ANATOMY", "=1+1": "LAB"}


@pytest.fixture(scope="session")
def ruler(tmp_path_factory):
    """A saved pipeline that finds TERMS, with their sections and assertions."""
    tokenizer = {"@tokenizers": "spacy-cner.CharTokenizer.v1"}
    nlp = spacy.blank("xx", config={"nlp": {"tokenizer": tokenizer}})
    patterns = [{"pattern": term, "label": label} for term, label in TERMS.items()]
    nlp.add_pipe("entity_ruler").add_patterns(patterns)
    nlp.add_pipe("cner_sections")
    nlp.add_pipe("cner_assertion")
    path = tmp_path_factory.mktemp("ruler")
    nlp.to_disk(path)
    return path


@pytest.fixture
def annotate(ruler, tmp_path, monkeypatch):
    """Run the command in a scratch folder, in one process unless the options say otherwise."""
    monkeypatch.chdir(tmp_path)

    def run(source, out, *options, model=ruler, stdin=None, status=0):
        arguments = ["cner", "annotate", model, source, out, "--processes", 1, *options]
        result = CliRunner().invoke(app, list(map(str, arguments)), stdin, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.output

    return run


@pytest.fixture
def write_notes(tmp_path):
    def write(notes, name="notes.jsonl"):
        lines = (json.dumps({"id": i, "text": t}, ensure_ascii=False) + "\n" for i, t in notes)
        (tmp_path / name).write_bytes("".join(lines).encode())
        return name

    return write


@pytest.fixture
def results(tmp_path):
    def read(name="out.jsonl"):
        return [json.loads(line) for line in (tmp_path / name).read_text("utf-8").splitlines()]

    return read


@Language.component("measures")
def measures(doc):
    """Stands for other components: details, a code, an attribute and a span group for 胃."""
    found = [ent for ent in doc.ents if ent.text == "胃"]
    for ent in found:
        DETAILS.set(ent, {"result": "+", "value": 2, "approximate": True, "size_mm": [30, 2.5]})
        CODES.set(ent, [{"code": "C16", "name": "<胃>", "score": 0.5}])
        ent[0].ent_kb_id_ = "C16"
    doc.spans["first"] = [Span(doc, 0, 1, "FIRST")] if len(doc) else []
    return doc


@pytest.fixture(scope="module")
def host(ruler, tmp_path_factory):
    """`ruler` with `measures`, and two attributes that are not ours."""
    Span.set_extension("is_long", getter=lambda span: np.bool_(len(span) > 1), force=True)
    Span.set_extension("stage", getter=lambda span: span.doc[:1], force=True)
    nlp = spacy.load(ruler)
    nlp.add_pipe("measures")
    nlp.to_disk(path := tmp_path_factory.mktemp("host"))
    yield path
    for name in ("is_long", "stage"):
        Span.remove_extension(name)

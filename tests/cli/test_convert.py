import json
import re
from pathlib import Path

import pytest
import spacy
from spacy.cli import app
from typer.testing import CliRunner

import spacy_cner.cli  # noqa: F401
from spacy_cner.corpus import Entity, Record
from spacy_cner.corpus.docbin import read_docbin, write_docbin


def convert(*args):
    return CliRunner().invoke(app, ["cner", "convert", *map(str, args)], catch_exceptions=False)


def counts(output):
    return {name: int(count) for count, name in re.findall(r"(?m)^ +(\d+) +(\S+)$", output)}


@pytest.fixture
def corpus(tmp_path):
    marks = [(1, 3, "症状和体征"), (4, 6, "解剖部位"), (6, 8, "解剖部位"), (5, 7, "解剖部位")]
    entities = [{"start_pos": s, "end_pos": e, "label_type": label} for s, e, label in marks]
    row = {"originalText": "“头痛”左肺右肺", "entities": entities}
    path = tmp_path / "训练 数据.txt"
    path.write_text(json.dumps(row, ensure_ascii=False) + "\n", "utf-8")
    return path


def test_it_prints_records_entities_by_label_and_what_is_set_aside(corpus, tmp_path):
    result = convert(corpus, tmp_path / "new" / "out.spacy")
    assert result.exit_code == 0
    assert counts(result.output) == {
        "records": 1, "groups": 1, "characters": 8, "entities": 4, "ANATOMY": 3, "SYMPTOM": 1,
    }  # fmt: skip
    assert "kept but not learned: 1" in result.output
    assert [path.name for path in (tmp_path / "new").iterdir()] == ["out.spacy"]


def test_adjacent_entities_stay_apart_through_bio_and_back(corpus, tmp_path):
    assert "BIO cannot hold, left out: 1" in convert(corpus, tmp_path / "a.bio").output
    convert(tmp_path / "a.bio", tmp_path / "a.jsonl")
    convert(tmp_path / "a.jsonl", tmp_path / "a.spacy")
    [record] = read_docbin(tmp_path / "a.spacy")
    assert [record.text[e.start : e.end] for e in record.entities] == ["头痛", "左肺", "右肺"]


def test_labels_are_renamed_or_dropped(corpus, tmp_path):
    result = convert(
        corpus, tmp_path / "a.spacy", "--label", "解剖部位=BODY", "--label", "symptom="
    )
    assert [e.label for e in read_docbin(tmp_path / "a.spacy")[0].entities] == ["BODY"] * 3
    assert "Entities labelled SYMPTOM dropped: 1" in result.output


def test_a_bad_record_leaves_the_old_output_unless_it_is_skipped(corpus, tmp_path):
    corpus.write_bytes(corpus.read_bytes() + '{"originalText": "张某胃痛", "entities": 3}'.encode())
    out = tmp_path / "out.spacy"
    out.write_bytes(b"earlier")
    result = convert(corpus, out, "--overwrite")
    assert result.exit_code == 1 and out.read_bytes() == b"earlier"
    assert f"{corpus}, line 2" in result.output and "张某" not in result.output
    assert sorted(tmp_path.iterdir()) == sorted([corpus, out])
    result = convert(corpus, out, "--skip-invalid", "--overwrite")
    assert "Invalid records skipped: 1" in result.output and f"{corpus}, line 2" in result.output
    assert len(read_docbin(out)) == 1


@pytest.mark.parametrize("name", ["a.spacy", "a.bio", "a.jsonl", "a.json"])
def test_an_existing_file_is_replaced_only_with_overwrite(name, corpus, tmp_path):
    (out := tmp_path / name).write_bytes(b"corrections")
    result = convert(corpus, out)
    assert result.exit_code == 1 and "--overwrite" in result.output
    assert out.read_bytes() == b"corrections"
    assert convert(corpus, out, "--overwrite").exit_code == 0 and out.read_bytes() != b"corrections"


@pytest.mark.parametrize("tool", ["doccano", "label-studio", "label-studio-min"])
def test_offsets_and_the_patient_survive_correction(tool, tmp_path):
    note = Record("ZY1", "𬌗面龋坏，予阿莫西林口服。", "patient 7", (Entity(6, 10, "DRUG", 0.5),))
    write_docbin([note], tmp_path / "predicted.spacy")
    out = tmp_path / ("tasks.jsonl" if tool == "doccano" else "tasks.json")
    convert(tmp_path / "predicted.spacy", out)
    imported = json.loads(out.read_bytes())
    if tool == "doccano":
        assert imported["label"] == [[7, 11, "DRUG"]]
        exported = {"id": 1, **imported, "Comments": []}
    else:
        # Predictions that nobody has accepted are no answers.
        assert "no finished annotation" in convert(out, tmp_path / "early.spacy").output
        [task] = imported
        [result] = task["predictions"][0]["result"]
        assert result == {
            "id": "e0", "from_name": "label", "to_name": "text", "type": "labels", "score": 0.5,
            "value": {"start": 6, "end": 10, "text": "阿莫西林", "labels": ["DRUG"]},
        }  # fmt: skip
        exported = [task | {"annotations": [{"result": [result]}]}]
        if tool.endswith("min"):
            exported = [task["data"] | {"id": 1, "label": [result["value"]], "annotation_id": 1}]
    (tmp_path / "export").write_text(json.dumps(exported), "utf-8")
    convert(tmp_path / "export", tmp_path / "corrected.spacy")
    [record] = read_docbin(tmp_path / "corrected.spacy")
    assert (record.group, record.entities) == ("patient 7", (Entity(6, 10, "DRUG"),))


@pytest.mark.parametrize("output", [["a.spacy"], ["a.jsonl", "--keep", "text"]])
def test_annotates_patient_reaches_the_file_to_correct(output, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    nlp = spacy.blank("zh")
    nlp.add_pipe("entity_ruler").add_patterns([{"label": "DRUG", "pattern": "顺铂"}])
    nlp.to_disk("rules")
    Path("notes.csv").write_text("id,床号,text\nA1,007,𬌗予顺铂\nA2,7,好转\n", "utf-8")
    cli("cner", "annotate", "rules", "notes.csv", *output, "--patient", "床号", "--processes", 1)
    cli("cner", "convert", output[0], "b.jsonl")
    rows = map(json.loads, Path("b.jsonl").read_bytes().splitlines())
    assert [(row["group"], row["label"]) for row in rows] == [
        ("patient 7", [[3, 5, "DRUG"]]),
        ("patient 7", []),
    ]


def test_format_and_encoding_override_what_the_content_suggests(tmp_path):
    (tmp_path / "a.txt").write_bytes("肝臟正常|||\n".encode("big5"))
    assert convert(tmp_path / "a.txt", tmp_path / "a.spacy").exit_code == 1
    convert(tmp_path / "a.txt", tmp_path / "a.spacy", "--format", "CHIP2020", "--encoding", "big5")
    assert read_docbin(tmp_path / "a.spacy")[0].text == "肝臟正常"


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["{corpus}", "{tmp}/a.xml"], "end the name in .spacy"),
        (["{tmp}/absent", "{tmp}/a.spacy"], "no such file or folder"),
        (["{tmp}", "{tmp}/a.spacy"], "inside, the input"),
        (["{corpus}", "{tmp}/a.spacy", "--format", "xml"], "Choose from: docbin"),
        (["{corpus}", "{tmp}/a.spacy", "--format", "bio"], "no labelled records"),
        (["{corpus}", "{tmp}/a.spacy", "--label", "DRUG"], "write OLD=NEW"),
        (["{corpus}", "{tmp}/a.spacy", "--label", "DRUG=X"], "labels are: ANATOMY, SYMPTOM"),
    ],
)
def test_a_mistaken_command_writes_nothing(args, message, corpus, tmp_path):
    result = convert(*(arg.format(corpus=corpus, tmp=tmp_path) for arg in args))
    assert result.exit_code == 1 and message in result.output
    assert list(tmp_path.iterdir()) == [corpus]

"""A made-up patient's name and number reach no log, error, wheel or leftover file."""

import json
import os
import random
import signal
import tempfile
import zipfile
from pathlib import Path

import pytest
import spacy
from spacy.cli import app
from spacy.language import Language
from typer.testing import CliRunner

import spacy_cner.cli  # noqa: F401
from spacy_cner.architectures import storage
from spacy_cner.corpus import Entity, Record
from spacy_cner.corpus.docbin import write_docbin

# jieba's dictionary holds this name.
NAME, NUMBER = "王建国", "8675309412"
SECRETS = [NAME[:2], NAME[1:], NUMBER, json.dumps(NAME)[1:-1]]
CONFIG = Path(__file__).parents[2] / "configs" / "lattice.cfg"
SMALL = [
    "--initialize.components.ner.elmo",
    "null",
    "--components.ner.model.embedders.elmo",
    "null",
]


def note(number):
    filler = "".join(random.Random(number).choices("发热咳嗽头晕恶心乏力", k=12))
    return f"胃炎，患者{NAME}，电话{NUMBER}，{filler}。"


def row(number=0, **fields):
    return json.dumps({"text": note(number), "label": [[0, 2, "DISEASE"]]} | fields) + "\n"


def write(name, content):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())


def files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def leaks(text):
    return [secret for secret in SECRETS if secret in text]


@pytest.fixture
def run(tmp_path, monkeypatch, capfd, caplog):
    """Runs a command, and checks all that it printed. One that fails must change no file."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "temporary"))
    write("data/ward/train.jsonl", "".join(map(row, range(12))))

    def invoke(*arguments, fails=True):
        before = files()
        result = CliRunner().invoke(app, ["cner", *map(str, arguments)])
        # Whatever escapes the command is printed with its causes.
        causes, error = [], result.exception
        while error:
            causes.append(repr(error))
            error = error.__cause__ or (not error.__suppress_context__ and error.__context__)
        printed = "".join([result.output, *causes, *capfd.readouterr(), caplog.text])
        assert fails in (None, bool(result.exit_code)) and not leaks(printed), printed
        assert not result.exit_code or files() == before
        assert not [*Path().rglob(".cner-*"), *filter(Path.is_file, Path("temporary").rglob("*"))]
        return printed

    return invoke


ENTITY = {"start": 0, "end": 2, "label": "DISEASE"}
TASK = {"from_name": "label", "type": "labels", "value": ENTITY | {"labels": ["A"], "text": NAME}}
BAD_FILES = {
    "unknown.txt": note(0),
    "cut.jsonl": row()[:-9],
    "cut.json": f"[{row()}",
    "cut.bio": f"{NAME}\tO\n{NAME}".encode()[:-1],
    "no object.jsonl": row() + json.dumps(NAME),
    "outside.jsonl": row(label=[[0, 900, "DISEASE"]]),
    "offset.jsonl": row(label=[[NAME, 2, "DISEASE"]]),
    "number as an offset.jsonl": row(label=[[0, int(NUMBER), "DISEASE"]]),
    "mention.jsonl": row(label=[ENTITY | {"text": NAME}], patient=NUMBER),
    "label.jsonl": row(label=[[0, 2, f"{NAME}\n{NUMBER}"]]),
    "surrogate.jsonl": row(text=f"{NAME}\ud800"),
    "long.jsonl": row(text=NAME * 400_000),
    "tag.bio": f"胃\tB-A\n炎\tI-A\n{NAME}\t{NUMBER}\n",
    "lines.bio": f"{NAME}\tO O O\n",
    "studio.conll": f"-DOCSTART- -X- O\n患者{NAME}，男 -X- _ O\n",
    "studio.json": json.dumps([{"data": {NAME: note(0)}, "annotations": [{"result": [TASK]}]}]),
    "path.json": json.dumps([{"text": f"/data/upload/{NAME}.txt", "annotation_id": 1}]),
    "chip.txt": f"{note(0)}|||0 1 dis|||\n{NAME}|||{NUMBER}|||\n",
    "answers.csv": f"{NUMBER},{NAME},胃炎 0 1 疾病和诊断;\n",
    "brat.ann": f"T1\tDisease 0 2\t{NAME}\n",
    "damaged.spacy": note(0),
}


@pytest.mark.parametrize("name", BAD_FILES)
def test_a_bad_labelled_file(name, run):
    write(path := f"data/ward/train/{name}", BAD_FILES[name])
    if name == "brat.ann":
        write("data/ward/train/brat.txt", note(0))
    assert name in run("convert", path, "out.spacy")
    run("convert", "data/ward", "out.spacy", "--skip-invalid", fails=None)
    assert name in run("prepare", "ward", "data", "corpus", "--no-thuocl")
    assert name in run("evaluate", "blank:zh", path, "--html", "report.html")


BAD_EXTRAS = {
    "unlabelled/no header.csv": f"{NUMBER},{NAME},{note(0)}\n" * 2,
    "unlabelled/quote.csv": f'id,text\n{NUMBER},"{note(0)}\n',
    "unlabelled/cells.csv": f"id,text,ward\n{NUMBER},{NAME},{note(0)},{NAME}\n",
    "unlabelled/keys.jsonl": f'{{"{NAME}": "{NUMBER}"}}\n' * 2,
    "unlabelled/cut.jsonl": row() + row(id=NUMBER)[:-9],
    "unlabelled/bytes.txt": f"{note(0)}\n{NAME}".encode()[:-1],
    "unlabelled/damaged.xlsx": b"PK\3\4" + note(0).encode(),
    "unlabelled/damaged.parquet": note(0),
    "terms/long.txt": note(0) * 900,
    "terms/quote.csv": f'term,label\n"{NAME},A\n',
    "label-map.txt": note(0),
}


@pytest.mark.parametrize("name", BAD_EXTRAS)
def test_a_bad_file_beside_the_labelled_ones(name, run):
    write(f"data/ward/{name}", BAD_EXTRAS[name])
    assert Path(name).name in run("prepare", "ward", "data", "corpus", "--no-thuocl")


def test_warnings_give_a_notes_place_and_not_its_id(run):
    records = [
        Record(f"{NUMBER} {NAME}", note(n), f"patient {NUMBER}", (Entity(0, 2, label),))
        for n, label in ((0, "A"), (20, "A"), (20, "B"))
    ]
    write_docbin(records, Path("data/ward/train.spacy"))
    write("data/ward/test.jsonl", row(patient=NUMBER))
    write("data/ward/dev.jsonl", row(1))
    write("data/ward/unlabelled/a.csv", f"id,text\n{NUMBER},{note(0)}\n")
    printed = run("prepare", "ward", "data", "corpus", "--no-thuocl", fails=False)
    assert "train.spacy:3" in printed and "a.csv row 2" in printed


@Language.component("test_privacy_failing")
def failing(doc):
    if NAME in doc.text:
        raise ValueError(doc.text)
    return doc


def test_other_failures_of_convert_and_evaluate(run):
    nlp = spacy.blank("zh")
    nlp.add_pipe("test_privacy_failing")
    nlp.to_disk("failing")
    data, report = "data/ward/train.jsonl", ["--html", "report.html", "--output", "scores.json"]
    assert "raised ValueError" in run("evaluate", "failing", data, *report)
    run("evaluate", "absent", data, *report)
    run("evaluate", "blank:zh", data, "--ignore", "DISEASE", *report)
    run("convert", data, "out.bio", "--label", "DRUG=X")
    run("convert", data, f"{data}/out.bio")
    write("out.bio", "corrections")
    run("convert", data, "out.bio")


@pytest.mark.slow
def test_the_workflow_from_notes_to_a_wheel(run, monkeypatch):
    for n in range(6):
        write(f"data/ward/unlabelled/{n}.txt", note(100 + n))
    run("prepare", "ward", "data", "corpus", "--no-thuocl", fails=False)
    pretrain = ["pretrain", CONFIG, "corpus", "pretrained", *SMALL]
    steps = ["--training.max_steps", 1, "--training.eval_frequency", 10]
    train = ["train", CONFIG, "corpus", "pretrained", "training", *SMALL, *steps]

    def with_damaged(path, *command):
        whole = Path(path).read_bytes()
        write(path, f"{note(0)}\t{NAME}\t{NAME}")
        run(*command)
        write(path, whole)

    for name in ("train.spacy", "unlabelled.jsonl", "terms.tsv"):
        with_damaged(f"corpus/{name}", *pretrain)
    run(*train)
    run(*pretrain, fails=False)
    for name in ("corpus/train.spacy", "corpus/corpus.json", "pretrained/lexicon.tsv"):
        with_damaged(name, *train)
    run(*train, "--base", "absent")

    if os.name == "posix":
        # The last fit is the one that has a copy of the notes in its draft.
        def stop_in_the_last_fit(*arguments, **options):
            if any(Path().glob(".cner-*/**/train.spacy")):
                signal.raise_signal(signal.SIGTERM)
            return update(*arguments, **options)

        with monkeypatch.context() as patch:
            update = Language.update
            patch.setattr(Language, "update", stop_in_the_last_fit)
            assert "SystemExit(143)" in run(*train)

    run(*train, fails=False)
    model = Path("training/model-best")
    run("evaluate", model, "corpus/test.spacy", "--output", "scores.json", fails=False)
    with_damaged("scores.json", "package", model, "scores.json", "packages")
    run("package", model, "scores.json", "packages", "--name", "no good")
    run("package", model, "scores.json", "packages", fails=False)

    [wheel] = Path("packages").iterdir()
    with zipfile.ZipFile(wheel) as archive:
        contents = {name: archive.read(name) for name in archive.namelist()}
    outside = {
        path: data for path, data in files().items() if path.parts[0] not in ("data", "corpus")
    }
    for name, data in (contents | outside).items():
        assert not leaks(data.decode(errors="ignore")), name
    [weights] = (data for name, data in contents.items() if name.endswith("weights.safetensors"))
    tensors, _ = storage.load(weights, "weights")
    keys = [key for name in tensors if name.endswith("keys") for key in tensors[name].tolist()]
    bigrams = [chr(key >> 21) + chr(key % 2**21) for key in keys]
    assert "患者" in bigrams and not leaks(" ".join(bigrams))

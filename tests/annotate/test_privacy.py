"""A made-up patient's name and number reach no message, and no file but the result."""

import json
import os
import signal
import stat
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import openpyxl
import pytest
import spacy
from spacy.language import Language

from spacy_cner.annotate import batches, writers
from spacy_cner.pipeline.attributes import DETAILS

pytestmark = pytest.mark.slow

NAME, NUMBER = "司徒虚构", "990101199912319999"
NOTE = f"患者{NAME} {NUMBER} 腹痛"
GOOD = f"id,text\nZY1,{NOTE}\nZY2,{NOTE}\nZY3,{NOTE}\n"
posix = pytest.mark.skipif(os.name != "posix", reason="Windows has no modes and no SIGTERM")


@pytest.fixture
def fail(annotate, tmp_path_factory, monkeypatch, capfd, caplog):
    """Run the command, and search all that it said and left but its result."""
    temporary = tmp_path_factory.mktemp("temporary")
    monkeypatch.setenv("TMPDIR", str(temporary))
    monkeypatch.setattr(tempfile, "tempdir", None)
    monkeypatch.setattr(batches, "BATCH_NOTES", 1)

    def run(source, *options, out="out.csv", **more):
        inputs = set(Path().rglob("*"))
        said = annotate(source, out, *options, **more) + "".join(capfd.readouterr()) + caplog.text
        left = {*Path().rglob("*"), *temporary.rglob("*")} - inputs - {Path(out)}
        files = [path for path in left if path.is_file() and path.parts[0] != f"{out}.partial"]
        assert {path.name for path in files} <= {f"{out}.rejects.csv"}
        for text in [said, *(path.read_text("utf-8") for path in files)]:
            assert NAME not in text and NUMBER not in text and ascii(NAME)[1:-1] not in text
        return said

    return run


FILES = {
    "no header": ("a.csv", f"{NAME},{NUMBER},{NOTE}\n" * 2, 1),
    "other columns": ("a.tsv", f"{NAME}\t{NUMBER}\nx\ty\n{NAME}\t{NOTE}\n", 1),
    "a column twice": ("a.csv", f"text,text,{NAME}\n{NOTE},{NOTE},\n", 1),
    "a stray quote": ("a.csv", f'id,text\nZY1,"腹痛"\nZY2,"胃"痛\n{NAME},{NUMBER}"\n', 3),
    "two stray quotes": ("a.csv", f'id,text\nZY1,"{NOTE}\nZY2,{NOTE}"\n', 3),
    "a broken line": ("a.tsv", f"id\ttext\nZY1\t腹痛\n{NAME}\n{NOTE}\t胃\n", 3),
    "a number on its own line": ("a.tsv", f"id\ttext\nZY1\t身份证\n{NUMBER}\nZY2\t胃\n", 3),
    "a lost id": ("a.tsv", f"id\ttext\tward\n{NOTE}\t内科\n", 3),
    "a cut character": ("a.csv", GOOD.encode()[:-2], 3),
    "a cut text file": ("a.txt", NOTE.encode()[:-1], 3),
    "not text": ("a.csv", b"\0\1" + GOOD.encode(), 1),
    "broken JSON": ("a.json", f'[{{"text": "{NOTE}', 1),
    "a broken JSON line": ("a.jsonl", f'{{"text": "胃"}}\n{{"text": "{NOTE}\n', 3),
    "names as keys": ("a.json", json.dumps({NAME: NOTE, NUMBER: NOTE}), 1),
    "ids as keys": (
        "a.json",
        json.dumps({NAME: {"a": NOTE, "b": 1}, NUMBER: {"a": "", "b": 1}}),
        1,
    ),
    "a list for a text": ("a.jsonl", json.dumps({"id": 1, "text": [NOTE]}), 3),
    "HTML with no header": ("a.xls", f"<table><tr><td>{NAME}<td>{NOTE}</table>", 1),
    "a damaged workbook": ("a.xlsx", f"PK\3\4{NOTE}", 1),
    "damaged Parquet": ("a.parquet", f"PAR1{NOTE}PAR1", 1),
    "an unknown format": ("a.doc", NOTE, 1),
}


@pytest.mark.parametrize("fault", FILES)
def test_bad_input(fail, fault):
    name, content, status = FILES[fault]
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    fail(name, status=status)


@pytest.mark.parametrize(
    ("options", "status"),
    [
        (["--max-length", 3], 3),
        (["--encoding", "ascii"], 3),
        (["--encoding", "utf-16"], 1),
        (["--format", "jsonl"], 1),
        (["--format", "parquet"], 1),
        (["--id", "nothing"], 1),
        (["--spans", "nothing"], 1),
    ],
)
def test_wrong_options(fail, options, status):
    Path("a.csv").write_text(GOOD, "utf-8")
    fail("a.csv", *options, status=status)


def test_sheets_named_after_patients(fail):
    book = openpyxl.Workbook()
    book.active.append(["id", "text"]), book.active.append([1, NOTE])
    book.create_sheet(NAME).append([NOTE])
    book.create_sheet(NUMBER).sheet_state = "hidden"
    book.save("a.xlsx")
    assert "sheet 3 is hidden" in fail("a.xlsx", status=3)


@Language.factory("breaks", default_config={"how": ""})
def make_breaks(nlp, name, how):
    def breaks(doc):
        if NAME in doc.text and how == "details":
            DETAILS.set(doc.ents[0], {"value": doc.text})
        elif NAME in doc.text:
            raise {"value": ValueError, "memory": MemoryError, "stop": KeyboardInterrupt}[how](doc)
        return doc

    return breaks


@pytest.mark.parametrize(
    ("how", "status"), [("value", 3), ("memory", 1), ("details", 1), ("stop", 130)]
)
def test_a_failing_pipeline(fail, ruler, how, status):
    nlp = spacy.load(ruler)
    nlp.add_pipe("breaks", config={"how": how})
    nlp.to_disk("model")
    Path("in").mkdir()
    # Only the rejects file may give an id, which for a file is its name.
    Path("in", "1.txt" if status == 3 else f"{NAME}.txt").write_text(NOTE, "utf-8")
    fail("in", model="model", status=status)


def test_limits_of_the_output(fail, monkeypatch):
    Path("a.csv").write_text(f"id,text\n1,{NOTE * 2000}\n2,胃\n", "utf-8")
    fail("a.csv", "--keep", "text", out="out.xlsx", status=3)
    assert "Excel's limit of 32,767" in Path("out.xlsx.rejects.csv").read_text("utf-8")
    assert openpyxl.load_workbook("out.xlsx").active["B2"].value == "胃"
    monkeypatch.setattr(writers.WRITERS[".spacy"], "max_characters", 15)
    assert "passes at row 2" in fail("a.csv", out="out.spacy", status=1)


def test_a_disk_that_fills_while_the_result_is_written(fail, monkeypatch):
    def write_half(path, *pieces):
        path.write_text(NOTE, "utf-8")
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(writers.export, "write_bytes", write_half)
    Path("a.csv").write_text(GOOD, "utf-8")
    assert "If the disk is full" in fail("a.csv", status=1)
    assert not Path("out.csv").exists()


def mode(path):
    return stat.S_IMODE(Path(path).stat().st_mode)


@posix
@pytest.mark.parametrize("private", ["in", "in/a.txt", "out.xlsx", None])
def test_results_are_as_private_as_the_input_or_what_they_replace(annotate, private):
    before = os.umask(0o022)
    try:
        Path("in").mkdir()
        for name, text in {"in/a.txt": "胃", "in/b.txt": NOTE, "out.xlsx": ""}.items():
            Path(name).write_text(text, "utf-8")
        if private:
            Path(private).chmod(mode(private) & 0o700)
        annotate("in", "out.xlsx", "--overwrite", "--max-length", 5, status=3)
    finally:
        os.umask(before)
    assert {mode("out.xlsx"), mode("out.xlsx.rejects.csv")} == {0o600 if private else 0o644}


@posix
def test_sigterm_leaves_only_private_work(ruler, tmp_path):
    command = [sys.executable, "-m", "spacy", "cner", "annotate", ruler, "-", tmp_path / "果.csv"]
    work = tmp_path / "果.csv.partial"
    with subprocess.Popen(
        [*command, "--format", "lines", "--processes", "1"],
        stdin=subprocess.PIPE,
        stderr=subprocess.PIPE,
    ) as run:
        run.stdin.write(f"{NOTE}\n".encode() * 6000)
        run.stdin.flush()
        log = work / "journal.sqlite-wal"
        while run.poll() is None and not (log.exists() and log.stat().st_size > 40_000):
            time.sleep(0.05)
        run.terminate()
        assert (run.wait(), run.stderr.read()) == (128 + signal.SIGTERM, b"")
    assert list(tmp_path.iterdir()) == [work] and mode(work) == 0o700

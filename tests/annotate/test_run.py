import csv
import json
import multiprocessing
import shutil
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
import spacy
from spacy.language import Language

from spacy_cner.annotate import batches
from spacy_cner.annotate.output import Output
from spacy_cner.annotate.run import annotate_archive
from spacy_cner.errors import CnerError
from spacy_cner.io.rows import Source

pytestmark = pytest.mark.slow

NOTES = [(f"{number:05}", "，" * (number % 7) + "腹痛，无发热") for number in range(3000)]


def files():
    return sorted(path.name for path in Path().iterdir())


def rejects():
    with Path("out.jsonl.rejects.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))[1:]


def interrupt(model, source, out="out.jsonl", **options):
    """Leave a run that has finished one batch."""

    def stop(count):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        annotate_archive(
            model, Source(Path(source)), Path(out), processes=1, progress=stop, **options
        )


@pytest.fixture
def small(write_notes, monkeypatch):
    monkeypatch.setattr(batches, "BATCH_NOTES", 2)
    return write_notes(NOTES[:6])


def test_standard_input(annotate, results):
    annotate("-", "out.jsonl", "--format", "lines", stdin="患者腹痛\n\n胃\n".encode("gbk"))
    found = [(note["id"], note["ents"][0]["text"]) for note in results()]
    assert found == [("line 1", "腹痛"), ("line 3", "胃")]


@Language.component("fails_on_a_note")
def fails_on_a_note(doc):
    if "坏" in doc.text:
        raise ValueError(doc.text)
    return doc


def test_rejects_are_listed_and_the_rest_go_on(annotate, write_notes, results, tmp_path):
    nlp = spacy.blank("zh")
    nlp.add_pipe("fails_on_a_note")
    nlp.to_disk(tmp_path / "model")
    source = write_notes([("01", "胃"), ("02", "胃" * 11), ("03", "坏死"), ("04", "胃" * 10)])
    output = annotate(source, "out.jsonl", "--max-length", 10, model="model", status=3)
    assert "Rejected 2 notes: see out.jsonl.rejects.csv" in output
    assert [note["id"] for note in results()] == ["01", "04"]
    assert rejects() == [
        ["02", "line 2", "11 characters; the limit is 10"],
        ["03", "line 3", "the pipeline raised ValueError"],
    ]
    annotate(source, "out.jsonl", "--overwrite")
    assert files() == ["model", "notes.jsonl", "out.jsonl"]


def test_input_and_results_are_not_overwritten(annotate, small):
    before = Path(small).read_bytes()
    Path("link.jsonl").hardlink_to(small)
    for out in (small, "link.jsonl"):
        assert "is the input" in annotate(small, out, "--overwrite", status=1)
    for name in ("a.csv", "b.csv.rejects.csv"):
        Path(name).write_bytes(before)
        assert "--overwrite" in annotate(small, name[:5], status=1)
    annotate(small, "a.csv", "--overwrite", "--text", "missing", status=1)
    assert {path.read_bytes() for path in Path().iterdir()} == {before}


def test_a_folder_of_the_users_is_not_taken_for_work(annotate, small):
    Path("out.csv.partial/mine").mkdir(parents=True)
    assert "holds other files" in annotate(small, "out.csv", "--overwrite", status=1)


def test_a_failed_start_leaves_nothing(annotate, small, ruler):
    shutil.copytree(ruler, "broken")
    Path("broken/meta.json").unlink()
    assert "Cannot use the pipeline" in annotate(small, "out.csv", model="broken", status=1)
    assert "neither an installed" in annotate(small, "out.csv", model="absent", status=1)
    assert "must end in one of" in annotate(small, "out.doc", status=1)
    assert "does not exist" in annotate("absent.csv", "out.csv", status=1)
    assert files() == ["broken", "notes.jsonl"]


@pytest.mark.parametrize("extension", [".jsonl", ".csv", ".parquet", ".spacy", ".html"])
def test_a_continued_run_equals_a_whole_one(annotate, small, ruler, extension):
    annotate(small, f"whole{extension}")
    Path(f"out{extension}").write_bytes(b"an earlier result")
    interrupt(ruler, small, f"out{extension}", overwrite=True)
    assert not Path(f"out{extension}").exists()
    assert "after 2 notes" in annotate(small, f"out{extension}", "--overwrite")
    assert Path(f"out{extension}").read_bytes() == Path(f"whole{extension}").read_bytes()


@pytest.mark.parametrize("change", ["input", "model", "limit", "fields"])
def test_different_work_is_never_mixed(annotate, small, ruler, write_notes, results, change):
    shutil.copytree(ruler, "model")
    interrupt("model", small)
    options = {"limit": ["--max-length", 6], "fields": ["--context", 1]}.get(change, [])
    if change == "input":
        write_notes([("new", "胃"), *NOTES[1:6]])
    if change == "model":
        Path("model/entity_ruler/patterns.jsonl").write_bytes(b'{"pattern":"x","label":"X"}')
    assert "holds work on other" in annotate(small, "out.jsonl", *options, model="model", status=1)
    status = 3 if change == "limit" else 0
    annotate(small, "out.jsonl", "--overwrite", *options, model="model", status=status)
    annotate(small, "whole.jsonl", *options, model="model", status=status)
    assert results() == results("whole.jsonl")


def test_a_run_stopped_just_after_publishing_can_be_repeated(annotate, small, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(Output, "remove_work", lambda self: None)
        annotate(small, "out.jsonl")
    assert "after 6 notes" in annotate(small, "out.jsonl")
    assert files() == ["notes.jsonl", "out.jsonl"]


def test_two_runs_cannot_share_an_output(annotate, small, ruler, results):
    outputs = []

    def second_run(count):
        outputs.append(annotate(small, "out.jsonl", status=1))

    annotate_archive(
        ruler, Source(Path(small)), Path("out.jsonl"), processes=1, progress=second_run
    )
    assert "Another run" in outputs[0]
    assert len(results()) == 6


@pytest.mark.parametrize(("out", "room"), [("out.jsonl", 500_000), ("out.xlsx", 1_500_000)])
def test_a_full_disk_stops_the_run_and_it_continues(annotate, write_notes, out, room):
    resource = pytest.importorskip("resource", reason="Windows cannot limit a file's size")
    source = write_notes(NOTES)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
    try:
        output = annotate(source, out, status=1)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert "If the disk is full" in output
    assert not Path(out).exists()
    output = annotate(source, out)
    assert "6,000 entities from 3,000 notes" in output
    assert "from an earlier run" in output


def test_a_dead_worker_is_an_error(ruler, write_notes, tmp_path):
    source = Source(tmp_path / write_notes(NOTES))

    def kill_a_worker(count):
        for worker in multiprocessing.active_children():
            worker.kill()

    with pytest.raises(CnerError, match="A worker process died"):
        annotate_archive(ruler, source, tmp_path / "out.csv", processes=2, progress=kill_a_worker)
    assert not (tmp_path / "out.csv").exists()
    assert not multiprocessing.active_children()


def test_a_small_input_starts_no_workers_unless_asked(ruler, write_notes, tmp_path):
    source, workers = Source(tmp_path / write_notes(NOTES)), []
    summary = annotate_archive(
        ruler,
        source,
        tmp_path / "out.csv",
        progress=lambda count: workers.append(multiprocessing.active_children()),
    )
    assert summary.notes == len(NOTES)
    assert len(workers) > 1 and not any(workers)


def test_a_killed_run_continues_to_the_same_output(annotate, ruler, write_notes):
    data = Path(write_notes([("long", "胃" * 99), *NOTES])).read_bytes()
    options = ["--format", "jsonl", "--max-length", "50", "--processes", "2"]
    command = [sys.executable, "-m", "spacy", "cner", "annotate", ruler, "-", "out.jsonl", *options]
    log = Path("out.jsonl.partial/journal.sqlite-wal")
    # Its input stays open, so the run cannot end before it is killed.
    with subprocess.Popen(command, stdin=subprocess.PIPE) as run:
        try:
            run.stdin.write(data)
            run.stdin.flush()
            while run.poll() is None and not (log.exists() and log.stat().st_size > 250_000):
                time.sleep(0.05)
            children = psutil.Process(run.pid).children(recursive=True)
        finally:
            run.kill()
    assert len(children) >= 2
    while any(map(is_alive, children)):  # Workers must not outlive the command.
        time.sleep(0.05)
    assert files() == ["notes.jsonl", "out.jsonl.partial"]

    assert "from an earlier run" in annotate("-", "out.jsonl", *options, stdin=data, status=3)
    annotate("notes.jsonl", "whole.jsonl", "--max-length", 50, status=3)
    for suffix in ("", ".rejects.csv"):
        assert Path(f"out.jsonl{suffix}").read_bytes() == Path(f"whole.jsonl{suffix}").read_bytes()
    lines = Path("out.jsonl").read_bytes().splitlines()
    assert [json.loads(line)["id"] for line in lines] == [name for name, _ in NOTES]


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False

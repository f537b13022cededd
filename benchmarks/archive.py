"""Measure `spacy cner annotate`, on Linux or macOS. cores.py measures it on two cores.

    python benchmarks/archive.py MODEL NOTES.txt [--parts speed memory] [--notes 2000]

NOTES.txt has a note a line, and is repeated to reach each size. The parts:

overhead  CPU time a note outside the pipeline, for each reader and writer; best of five
speed     the command's speed on one core as a share of nlp.pipe's, by CPU time, less start-up
memory    the peak resident memory of the command and its workers together, at two sizes
"""

import argparse
import csv
import json
import os
import resource
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import psutil
import pyarrow as pa
import pyarrow.parquet as pq
from rustpy_xlsxwriter import write_worksheet

from spacy_cner.annotate.batches import MAX_LENGTH, batched, screen
from spacy_cner.annotate.entities import annotate_batch
from spacy_cner.annotate.fields import Fields
from spacy_cner.annotate.writers import WRITERS
from spacy_cner.io.decoding import filled_lines, read_text
from spacy_cner.io.notes import Columns, Note, read_notes
from spacy_cner.io.rows import Source
from spacy_cner.network.threads import one_thread
from spacy_cner.pipeline.loading import load

INPUTS = ["jsonl", "lines", "stdin", "folder", "csv", "tsv", "xlsx", "parquet"]
OUTPUTS = [extension[1:] for extension in WRITERS]
PAIRS = [f"{name}:jsonl" for name in INPUTS] + [f"jsonl:{name}" for name in OUTPUTS[1:]]


class Cost(NamedTuple):
    cpu: float
    clock: float
    megabytes: float


def cpu_seconds(work: Callable[[], Any]) -> tuple[float, Any]:
    started = time.process_time()
    result = work()
    return time.process_time() - started, result


class Bench:
    def __init__(self, options: argparse.Namespace, folder: Path) -> None:
        self.options, self.folder = options, folder
        self.lines = [line for _, line in filled_lines(read_text(options.file))]

    def texts(self, count: int) -> list[str]:
        return list(islice(cycle(self.lines), count))

    def source(self, kind: str, count: int) -> Source:
        """`count` notes in the given format. CSV is in GB18030, as hospitals export it."""
        path = self.folder / f"{count}.{kind}"
        by_line = kind in ("lines", "stdin")
        if not path.exists():
            rows = [{"id": f"{n:08}", "text": text} for n, text in enumerate(self.texts(count))]
            if kind == "folder":
                path.mkdir()
                for row in rows:
                    (path / f"{row['id']}.txt").write_text(row["text"], "utf-8")
            elif kind == "xlsx":
                write_worksheet(rows, str(path), dedupe_strings=True)  # type: ignore[arg-type]
            elif kind == "parquet":
                pq.write_table(pa.Table.from_pylist(rows), path, use_dictionary=False)
            elif kind in ("csv", "tsv"):
                encoding, delimiter = ("gb18030", ",") if kind == "csv" else ("utf-8", "\t")
                with path.open("w", encoding=encoding, newline="") as file:
                    writer = csv.DictWriter(file, ["id", "text"], delimiter=delimiter)
                    writer.writeheader()
                    writer.writerows(rows)
            else:
                lines = (r["text"] if by_line else json.dumps(r, ensure_ascii=False) for r in rows)
                path.write_text("\n".join(lines), "utf-8")
        return Source(path, "lines" if by_line else None)

    def command(self, pair: str, count: int, processes: int) -> Cost:
        kind, extension = pair.split(":")
        source, out = self.source(kind, count), self.folder / f"out.{extension}"
        command = [sys.executable, "-m", "spacy", "cner", "annotate", self.options.model]
        command += ["-" if kind == "stdin" else str(source), str(out), f"--processes={processes}"]
        command += [f"--format={source.format}"] if source.format else []
        log = self.folder / "log"
        before, started = resource.getrusage(resource.RUSAGE_CHILDREN), time.monotonic()
        peak = 0
        with (
            Path(str(source) if kind == "stdin" else os.devnull).open("rb") as stdin,
            log.open("wb") as stderr,
            psutil.Popen(command, stdin=stdin, stderr=stderr) as run,
        ):
            while run.poll() is None:
                try:
                    family = [run, *run.children(recursive=True)]
                    peak = max(peak, sum(process.memory_info().rss for process in family))
                except psutil.Error:
                    pass  # A process ended while it was being measured.
                time.sleep(0.1)
        clock, after = time.monotonic() - started, resource.getrusage(resource.RUSAGE_CHILDREN)
        if run.returncode:
            raise subprocess.SubprocessError(log.read_text("utf-8"))
        out.unlink()
        return Cost(sum(after[:2]) - sum(before[:2]), clock, peak / 1e6)

    def overhead(self) -> None:
        count, nlp = self.options.notes, load(self.options.model)
        batches = list(batched(Note(f"{n:08}", "", t) for n, t in enumerate(self.texts(count))))
        docs = [list(nlp.pipe(note.text for note in batch)) for batch in batches]  # type: ignore[union-attr]
        annotated = cycle(docs)
        nlp.pipe = lambda texts: next(annotated)  # type: ignore[assignment,method-assign,misc]

        def report(name: str, work: Callable[[], Any]) -> Any:
            seconds, result = min((cpu_seconds(work) for _ in range(5)), key=lambda run: run[0])
            print(f"  {name:22}{1e6 * seconds / count:6.0f} µs a note")
            return result

        def read(source: Source) -> int:
            return sum(map(len, batched(screen(i, MAX_LENGTH) for i in read_notes(source))))

        def write(extension: str) -> None:
            writer = WRITERS[extension](Fields(), Columns())
            parts = [writer.render(batch) for batch in results]
            writer.join(lambda: iter(parts), self.folder / f"overhead{extension}")

        results = report(
            "Doc to entities", lambda: [annotate_batch(nlp, b, Fields()) for b in batches]
        )
        for kind in INPUTS:
            read(self.source(kind, 1))  # Imports.
            report(f"read {kind}", partial(read, self.source(kind, count)))
        for extension in WRITERS:
            report(f"write {extension}", partial(write, extension))
        entities = sum(len(note.ents) for batch in results for note in batch)
        print(f"  {entities / count:.1f} entities a note")

    def speed(self) -> None:
        count, nlp = self.options.notes, load(self.options.model)
        texts = self.texts(count)
        plain = min(cpu_seconds(lambda: sum(1 for _ in nlp.pipe(texts)))[0] for _ in range(2))
        start = min(self.command("jsonl:jsonl", 1, 1).cpu for _ in range(3))
        print(f"  nlp.pipe: {count / plain:,.1f} notes a second; start-up: {start:.1f} s")
        for pair in self.options.pairs:
            seconds = self.command(pair, count + 1, 1).cpu - start
            print(f"  {pair:16}{count / seconds:8,.1f} notes a second {plain / seconds:6.0%}")

    def memory(self) -> None:
        for pair in self.options.memory_pairs:
            for count in self.options.sizes:
                peak = self.command(pair, count, self.options.cores).megabytes
                print(f"  {pair:16}{count:9,} notes {peak:8,.0f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parts = ["overhead", "speed", "memory"]
    add = parser.add_argument
    add("model")
    add("file", type=Path, metavar="NOTES.txt")
    add("--parts", nargs="+", choices=parts, default=parts)
    add("--notes", type=int, default=2000, help="for overhead and speed")
    add("--pairs", nargs="+", default=PAIRS, metavar="IN:OUT", help=f"for speed; default {PAIRS}")
    add("--sizes", nargs="+", type=int, default=[10_000, 100_000], help="for memory")
    add("--memory-pairs", nargs="+", default=["csv:jsonl"], metavar="IN:OUT")
    add("--cores", type=int, default=os.process_cpu_count(), help="for memory")
    options = parser.parse_args()
    sys.stdout.reconfigure(line_buffering=True)  # type: ignore[union-attr]
    with TemporaryDirectory() as folder, one_thread():
        bench = Bench(options, Path(folder))
        mean = sum(map(len, bench.lines)) / len(bench.lines)
        print(f"{len(bench.lines):,} notes of {mean:,.0f} characters on average")
        for part in options.parts:
            print(part)
            getattr(bench, part)()


if __name__ == "__main__":
    main()

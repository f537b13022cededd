"""What each command costs, start-up included, on ten notes and on many. Linux or macOS.

    python benchmarks/commands.py MODEL corpus/ccks2019/train.spacy TABLE [--copies 10]

The large input is the labelled file, `--copies` times over. TABLE is a table of diagnosis codes,
whose linker codes a column with a row for each DISEASE entity. Times are CPU time.
"""

import argparse
import os
import random
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from spacy_cner.corpus import Record, read_corpus
from spacy_cner.corpus.tally import Tally
from spacy_cner.corpus.writing import write_corpus

COMMANDS = ["annotate", "convert", "evaluate", "link", "prepare"]
HAN = range(0x4E00, 0xA000)
LOAD = """
import spacy, sys, time
marks = [time.process_time()]
nlp = spacy.load(sys.argv[1])
marks.append(time.process_time())
nlp("患者否认高血压，予奥沙利铂100mg静滴。")
print(f"import spacy {marks[0]:.2f} s, spacy.load {marks[1] - marks[0]:.2f} s, "
      f"first call {time.process_time() - marks[1]:.2f} s")
"""


def cost(*arguments: object) -> tuple[float, float]:
    """A command's CPU seconds, and its peak memory in MB."""
    command = [sys.executable, "-m", "spacy", "cner", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as run:
        errors = run.stderr.read()
        _, status, usage = os.wait4(run.pid, 0)
    if status:
        raise subprocess.SubprocessError(errors.decode())
    unit = 1e6 if sys.platform == "darwin" else 1e3
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / unit


def copies_of(records: list[Record], count: int, *, distinct: bool = False) -> list[Record]:
    """With `distinct`, each copy is in a cipher of its own, as `prepare` would drop repeats."""
    found = []
    for copy in range(count):
        cipher = dict(zip(HAN, [*HAN[copy:], *HAN[:copy]], strict=True)) if distinct else {}
        found += [
            replace(r, text=r.text.translate(cipher), group=f"{copy} {r.group}") for r in records
        ]
    return found


def commands_for(records: list[Record], count: int, model: str, linker: Path, folder: Path):
    """Write the inputs, and return each command's arguments with the size of its input."""
    (folder / "ward").mkdir(parents=True)
    notes, column = folder / "notes.jsonl", folder / "column.txt"
    write_corpus(copies_of(records, count), notes, Tally())
    write_corpus(copies_of(records, count, distinct=True), folder / "ward/train.jsonl", Tally())
    names = [r.text[e.start : e.end] for r in records for e in r.entities if e.label == "DISEASE"]
    # A linker remembers its answers, so rows are pairs of names, which seldom repeat.
    choose = random.Random(0).choice
    rows = [f"{choose(names)} {choose(names)}"[:100] for _ in names * count]
    column.write_text("\n".join(" ".join(row.split()) for row in rows), "utf-8")
    size = f"{count * sum(len(record.text) for record in records):,} characters"
    return {
        "annotate": (size, model, notes, folder / "ents.jsonl", "--processes=1"),
        "convert": (size, notes, folder / "notes.spacy"),
        "evaluate": (size, model, notes, "--html", folder / "report.html"),
        "link": (f"{len(rows):,} rows", linker, column, folder / "codes.csv"),
        "prepare": (size, "ward", folder, folder.with_suffix(".corpus"), "--no-thuocl"),
    }


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("model")
    parser.add_argument("labelled", type=Path)
    parser.add_argument("table", type=Path)
    parser.add_argument("--copies", type=int, default=10)
    parser.add_argument("--commands", nargs="+", choices=COMMANDS, default=COMMANDS)
    args = parser.parse_args()
    sys.stdout.reconfigure(line_buffering=True)
    records, _ = read_corpus(args.labelled)
    subprocess.run([sys.executable, "-c", LOAD, args.model], check=True)
    print(f"{'--help':34}{cost('--help')[0]:7.1f} s")
    with TemporaryDirectory() as scratch:
        linker = Path(scratch, "linker")
        if "link" in args.commands:
            print(f"{'linker':34}{cost('linker', args.table, linker)[0]:7.1f} s")
        inputs = [
            commands_for(records[:10], 1, args.model, linker, Path(scratch, "small")),
            commands_for(records, args.copies, args.model, linker, Path(scratch, "large")),
        ]
        for name in args.commands:
            for size, *arguments in (commands[name] for commands in inputs):
                seconds, megabytes = cost(name, *arguments)
                print(f"{name:10}{size:>24}{seconds:7.1f} s{megabytes:7,.0f} MB")


if __name__ == "__main__":
    main()

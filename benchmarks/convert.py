"""How fast corpora convert to DocBin, and whether ten times the input takes ten times as long.

python benchmarks/convert.py assets/sample/train [MORE FILES OR FOLDERS]

Each input is read and written once as it is. The first is then repeated to one and to ten million
characters in each format that can be written. Times are CPU time, without start-up.
"""

import sys
import time
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from spacy_cner.corpus import Record, read_corpus
from spacy_cner.corpus.tally import Tally
from spacy_cner.corpus.writing import write_corpus


def convert(source: Path, out: Path) -> list[Record]:
    start = time.process_time()
    records, tally = read_corpus(source, skip_invalid=True)
    write_corpus(records, out, tally)
    seconds = time.process_time() - start
    size = sum(len(record.text) for record in records)
    print(f"{size:>12,}{seconds:>9.2f}{size / seconds:>14,.0f}  {source.name}", flush=True)
    return records


def main(sources: list[Path]) -> None:
    print(f"{'characters':>12}{'seconds':>9}{'a second':>14}")
    with TemporaryDirectory() as scratch:
        out = Path(scratch, "out.spacy")
        records, *_ = [convert(source, out) for source in sources]
        copies = max(1, round(1_000_000 / sum(len(record.text) for record in records)))
        for suffix in (".bio", ".jsonl", ".spacy"):
            for scale in (1, 10):
                path = Path(scratch, f"x{scale}{suffix}")
                repeated = [
                    replace(record, group=f"{copy} {record.group}")
                    for copy in range(copies * scale)
                    for record in records
                ]
                write_corpus(repeated, path, Tally())
                del repeated
                convert(path, out)


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    main([Path(argument) for argument in sys.argv[1:]])

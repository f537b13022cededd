"""What each part of the default config adds, by cross-validation that leaves the test set alone.

    python benchmarks/parts.py DATA [--jobs 2]

CCKS-2019's training and dev records make three folds. As in grid.py, a run whose file is in
benchmarks/scores is not made again.
"""

import argparse
import time
from contextlib import redirect_stdout
from io import StringIO
from pathlib import Path
from tempfile import TemporaryDirectory

import grid
from runs import FOLDS, PARTS, ROOT, Run

from spacy_cner.corpus.docbin import read_docbin, write_docbin
from spacy_cner.training.config import WorkflowConfig
from spacy_cner.training.fitting import fit, on_corpus
from spacy_cner.training.meta import read_meta

WHOLE = Run("ccks2019", "lattice")


def make(run):
    paths = (grid.corpus_of(WHOLE) / f"{split}.spacy" for split in ("train", "dev"))
    records = [record for path in paths for record in read_docbin(path)]
    seed, fold = divmod(run.seed, 3)
    held_out = set(list(dict.fromkeys(record.group for record in records))[fold::3])
    _, overrides = PARTS[run.system]
    start = time.process_time()
    with TemporaryDirectory(dir="corpus") as scratch, redirect_stdout(StringIO()):
        folder = Path(scratch)
        write_docbin([r for r in records if r.group not in held_out], folder / "train.spacy")
        write_docbin([r for r in records if r.group in held_out], folder / "dev.spacy")
        workflow = WorkflowConfig(ROOT / "configs/lattice.cfg", overrides | {"system.seed": seed})
        fit(on_corpus(workflow, folder, grid.pretrained_of(WHOLE)), folder, -1, evaluations=1)
        found = read_meta(folder / "model-last")["performance"]
    scores = {key: found[f"ents_{key}"] for key in "prf"}
    grid.keep(run, {"seconds": round(time.process_time() - start), **scores})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--jobs", type=int, default=2)
    args = parser.parse_args()
    grid.get_ready([WHOLE], args.data)
    grid.make_all(make, [run for run in FOLDS if not run.path.exists()], args.jobs)

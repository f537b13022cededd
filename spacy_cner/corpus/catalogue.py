"""Where a corpus's files are, and its terms of use: for known corpora and a user's own."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from spacy_cner.corpus.downloads import CMEDQANER_DEV, CMEDQANER_TRAIN, fetch
from spacy_cner.corpus.formats.ccks_folder import NOTE_SUFFIX
from spacy_cner.corpus.record import Record
from spacy_cner.corpus.source import name_within
from spacy_cner.corpus.splits import split_of
from spacy_cner.corpus.tally import Tally
from spacy_cner.errors import CnerError
from spacy_cner.io.paths import is_dir, readable

LABEL_MAP = "label-map.txt"
UNLABELLED = ("unlabelled", "unlabeled")
TERM_LISTS = ("terms",)


@dataclass(frozen=True)
class Corpus:
    title: str
    publisher: str
    terms: str
    synthetic: bool = False
    skip_invalid: bool = False
    # For a CCKS corpus: its files, and its fixed choice of dev records.
    files: str = ""
    is_dev: Callable[[int, Record], bool] | None = None


CORPORA = {
    "sample": Corpus(
        "Starter sample: fictional notes, synthetic and model-labelled",
        "spacy-cner",
        "MIT",
        synthetic=True,
    ),
    "ccks2017": Corpus(
        "CCKS-2017 Task 2",
        "The China Conference on Knowledge Graph and Semantic Computing (CCKS)",
        "None stated by the publisher",
        files="train/<kind>/<kind>-<n>.txt and <kind>-<n>.txtoriginal.txt\n"
        "test/<kind>/<kind>-<n>.txtoriginal.txt\ntest/final_gold_truth.csv",
        is_dev=lambda _, record: record.group.endswith("0"),
    ),
    "ccks2019": Corpus(
        "CCKS-2019 Task 1 (Yidu-S4K)",
        "Yidu Cloud, for the China Conference on Knowledge Graph and Semantic Computing (CCKS)",
        "For the CCKS evaluation only",
        files="subtask1_training_part1.txt\nsubtask1_training_part2.txt\n"
        "subtask1_test_set_with_answer.json",
        is_dev=lambda number, _: number % 10 == 9,
    ),
    "cmedqaner": Corpus("cMedQANER (ChineseBLUE)", "Alibaba", "Apache-2.0", skip_invalid=True),
    "cmeee": Corpus(
        "CMeEE (CHIP-2020, in the CBLUE benchmark)",
        "The China Health Information Processing Conference (CHIP)",
        "For non-commercial use",
        skip_invalid=True,
    ),
}
_CMEEE_FILES = "CMeEE_train.json (or train_data.txt)\nCMeEE_dev.json (or val_data.txt)"


def describe(name: str) -> Corpus:
    own = Corpus(
        readable(name), "Its owner", "Not stated; treat the corpus and the model as private"
    )
    return CORPORA.get(name, own)


def extra_folders(folder: Path, names: tuple[str, ...]) -> list[Path]:
    return sorted(p for p in folder.iterdir() if p.name.lower() in names and is_dir(p))


def _missing(name: str, folder: Path, wanted: str = "") -> CnerError:
    corpus = describe(name)
    if not (wanted := wanted or corpus.files):
        return CnerError(
            f"No training files in {folder}. A corpus is {', '.join(CORPORA)}, or the name of "
            "your own folder of labelled files inside the data folder (vars.data)."
        )
    files = "".join(f"\n  {folder / line}" for line in wanted.split("\n"))
    return CnerError(
        f"{corpus.title} is missing or incomplete, and may not be passed on with this project.\n"
        f"Publisher: {corpus.publisher}. Terms: {corpus.terms}.\n"
        f"Obtain it from the publisher and save these files, or set vars.data to where they are:"
        f"{files}"
    )


def _cmeee_files(folder: Path, named: dict[str, list[Path]], tally: Tally) -> dict[str, list[Path]]:
    """CMeEE's test file has no answers, so its dev file is the test set."""
    if not {"train", "dev"} <= named.keys():
        raise _missing("cmeee", folder, _CMEEE_FILES)
    for split in ("train", "dev"):
        if len(named[split]) > 1:
            # Its versions label the same sentences differently.
            names = ", ".join(name_within(folder, path) for path in named[split])
            raise CnerError(f"{folder}: keep one {split} file, of one version of CMeEE: {names}.")
    tally.remark("Test files not read, as CMeEE's have no answers", len(named.get("test", ())))
    return {"train": named["train"], "test": named["dev"]}


def split_files(name: str, folder: Path, files: list[Path], tally: Tally) -> dict[str, list[Path]]:
    """Each split's files. If no name says training, the files whose names say nothing are it."""
    if name == "cmedqaner":
        train, dev = (fetch(file, folder.parent) for file in (CMEDQANER_TRAIN, CMEDQANER_DEV))
        return {"train": [train], "test": [dev]}
    splits: dict[str, list[Path]] = {}
    unnamed: list[Path] = []
    for path in files:
        if path.relative_to(folder).parts[0].lower() not in (*UNLABELLED, *TERM_LISTS, LABEL_MAP):
            # The published CCKS-2019 archive also holds another task's spreadsheets.
            split = None if path.name.startswith("subtask2_") else split_of(path, folder)
            (splits.setdefault(split, []) if split else unnamed).append(path)
    if name == "cmeee":
        splits = _cmeee_files(folder, splits, tally)
    elif describe(name).files:
        # Half of CCKS-2019's training set would train without complaint, and score lower.
        answers = [p for p in splits.get("test", ()) if not p.name.endswith(NOTE_SUFFIX)]
        if len(splits.get("train", ())) < 2 or not answers:
            raise _missing(name, folder)
    elif "train" not in splits:
        if not unnamed:
            raise _missing(name, folder)
        splits["train"], unnamed = unnamed, []
    for path in unnamed:
        top = name_within(folder, path).split("/")[0]
        tally.remark(f"Files not read, as {top!r} is no part of train, dev or test")
    return splits

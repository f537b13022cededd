"""Reading, splitting and checking a corpus, and saving the files that training reads."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from spacy_cner.corpus.catalogue import (
    LABEL_MAP,
    TERM_LISTS,
    UNLABELLED,
    describe,
    extra_folders,
    split_files,
)
from spacy_cner.corpus.checks import check, first_few
from spacy_cner.corpus.docbin import write_docbin
from spacy_cner.corpus.downloads import THUOCL, fetch
from spacy_cner.corpus.labels import new_names, parse_renames, relabel
from spacy_cner.corpus.leaks import without_copies
from spacy_cner.corpus.prepared import ABOUT, NOTES, TERMS, write_texts
from spacy_cner.corpus.reading import corpus_files, read_files
from spacy_cner.corpus.record import Record
from spacy_cner.corpus.source import name_within
from spacy_cner.corpus.splits import Splits, cut_missing
from spacy_cner.corpus.tally import Tally, summarise
from spacy_cner.corpus.unlabelled import read_unlabelled
from spacy_cner.corpus.writing import remark_on_overlaps
from spacy_cner.errors import CnerError
from spacy_cner.io.atomic import replacing_files
from spacy_cner.io.decoding import filled_lines, read_text
from spacy_cner.io.paths import exists, is_file, readable
from spacy_cner.lexicon.term_lists import read_terms
from spacy_cner.text.label_names import CCKS_LABELS

_THUOCL_CREDIT = {
    "name": "THUOCL medical word list",
    "publisher": "Tsinghua University NLP lab (THUNLP)",
    "licence": "MIT, Copyright (c) 2018 THUNLP",
    "url": "https://github.com/thunlp/THUOCL",
}
_WITHOUT_THUOCL = "\nTo train without this word list, put an empty file there, or pass --no-thuocl."


@dataclass
class Prepared:
    splits: Splits
    unlabelled: list[Record]
    terms: list[tuple[str, str]]
    about: dict[str, Any]
    report: list[str]


def _renames(folder: Path, encoding: str | None) -> dict[str, str]:
    path = folder / LABEL_MAP
    lines = filled_lines(read_text(path, encoding)) if exists(path) else ()
    return parse_renames((f"{path}, line {n}", line) for n, line in lines if line[0] != "#")


def _read_splits(name: str, folder: Path, encoding: str | None, tally: Tally) -> Splits:
    files = split_files(name, folder, corpus_files(folder, tally), tally)
    splits = {
        split: read_files(paths, folder, tally, encoding=encoding) for split, paths in files.items()
    }
    if not splits["train"]:
        raise CnerError("\n".join([f"{folder}: no training records.", *tally.lines()]))
    if (is_dev := describe(name).is_dev) and "dev" not in splits:
        numbered = list(enumerate(splits["train"]))
        splits["train"] = [record for i, record in numbered if not is_dev(i, record)]
        splits["dev"] = [record for i, record in numbered if is_dev(i, record)]
    return cut_missing(splits, tally)


def _hold_out(splits: Splits, notes: list[Record]) -> tuple[list[Record], dict[str, list[Record]]]:
    """Remove copies of held-out records from `splits` and `notes`. The test set never changes."""
    held_out, removed = splits["dev"] + splits["test"], {}
    splits["train"], removed["train"] = without_copies(splits["train"], held_out)
    splits["dev"], removed["dev"] = without_copies(splits["dev"], splits["test"])
    patients = {record.group for record in held_out}
    kept, removed["unlabelled"] = without_copies(notes, held_out)
    removed["unlabelled"] += [note for note in kept if note.group in patients]
    return [note for note in kept if note.group not in patients], removed


def _term_label(label: str | None, names: Mapping[str, str]) -> str:
    """A term's label as the corpus spells it. `names` is keyed by case-folded label."""
    label = label or ""
    return names.get(label.casefold(), names.get(CCKS_LABELS.get(label, "").casefold(), label))


def _merge(terms: list[tuple[str, str]]) -> list[tuple[str, str]]:
    labelled = {term for term, label in terms if label}
    return [(term, label) for term, label in dict.fromkeys(terms) if label or term not in labelled]


def load(
    name: str,
    data: Path,
    assets: Path,
    *,
    encoding: str | None = None,
    skip_invalid: bool = False,
    labels: Mapping[str, str] | None = None,
    thuocl: bool = True,
) -> Prepared:
    corpus, folder = describe(name), corpus_folder(name, data, assets)
    tally = Tally(skip_invalid or corpus.skip_invalid)
    splits = _read_splits(name, folder, encoding, tally)
    everything = [record for records in splits.values() for record in records]
    names = new_names(everything, {**_renames(folder, encoding), **(labels or {})})
    splits = {split: relabel(records, names, tally) for split, records in splits.items()}

    notes = read_unlabelled(data / "unlabelled", tally, note_a_line=True) if corpus.files else []
    for place in extra_folders(folder, UNLABELLED):
        notes += read_unlabelled(place, tally, encoding)
    notes, removed = _hold_out(splits, notes)
    remark_on_overlaps([record for records in splits.values() for record in records], tally)
    report = [
        f"Copies of held-out records removed from {part}: {len(copies):,} "
        f"({first_few([record.where for record in copies])})"
        for part, copies in removed.items()
        if copies
    ]
    report += check(splits)

    lists = []
    for path in (
        p for place in extra_folders(folder, TERM_LISTS) for p in corpus_files(place, tally)
    ):
        where = name_within(folder, path)
        credit = {"name": where, "publisher": corpus.publisher, "licence": corpus.terms}
        lists.append((credit, read_terms(path, encoding, tally.remark)))
    if thuocl and name != "sample":
        lists.append((_THUOCL_CREDIT, read_terms(fetch(THUOCL, data, _WITHOUT_THUOCL))))
    spellings = {label.casefold(): label for label in names.values()}
    spellings |= {old.casefold(): new for old, new in names.items()}
    terms = _merge([(t, _term_label(label, spellings)) for _, found in lists for t, label in found])

    about = {
        "name": readable(name),
        "title": corpus.title,
        "publisher": corpus.publisher,
        "terms": corpus.terms,
        "synthetic": corpus.synthetic,
        "sources": [{**credit, "count": len(found)} for credit, found in lists if found],
        "splits": {split: summarise(records) for split, records in splits.items()},
        "unlabelled": {key: summarise(notes)[key] for key in ("records", "groups", "characters")},
        "removed": {part: len(copies) for part, copies in removed.items()},
    }
    return Prepared(splits, notes, terms, about, tally.lines() + report)


def corpus_folder(name: str, data: Path, assets: Path) -> Path:
    return (assets if name == "sample" else data) / name


def check_destination(out: Path, folder: Path) -> None:
    """Refuse to write where the input is, or over DocBins that `save` did not make."""
    if out.resolve().is_relative_to(folder.resolve()):
        raise CnerError(f"{out} is inside the corpus. Write the prepared files elsewhere.")
    if is_file(out):
        raise CnerError(f"{out} is a file. Name a folder to write.")
    names = ("train.spacy", "dev.spacy", "test.spacy", NOTES, TERMS)
    taken = [name for name in names if exists(out / name)]
    if taken and not exists(out / ABOUT):
        raise CnerError(f"{out} holds a {taken[0]} from elsewhere. Move it, or name a new folder.")


def save(prepared: Prepared, out: Path) -> None:
    with replacing_files(out) as folder:
        for split, records in prepared.splits.items():
            write_docbin(records, folder / f"{split}.spacy")
        write_texts(folder, prepared.about, prepared.unlabelled, prepared.terms)

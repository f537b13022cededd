"""Reading a labelled file or folder, in any format, as records."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from types import ModuleType

from spacy_cner.corpus import docbin
from spacy_cner.corpus.catalogue import LABEL_MAP, TERM_LISTS, UNLABELLED
from spacy_cner.corpus.formats import (
    bio,
    brat,
    ccks_answers,
    ccks_folder,
    ccks_json,
    chineseblue,
    chip,
    cmeee,
    doccano,
    inline,
    label_studio,
    prodigy,
)
from spacy_cner.corpus.labels import new_names, relabel
from spacy_cner.corpus.memory import no_cycle_collection
from spacy_cner.corpus.prepared import ABOUT, NOTES, TERMS
from spacy_cner.corpus.record import MAX_RECORD_CHARACTERS, Record
from spacy_cner.corpus.source import CorpusFile, files_under, is_documentation, name_within
from spacy_cner.corpus.tally import Invalid, Tally
from spacy_cner.errors import CnerError
from spacy_cner.io.decoding import is_damaged
from spacy_cner.io.paths import is_dir, is_file, readable

# In the order in which they are tried: the more particular first.
FORMATS: dict[str, ModuleType] = {
    "docbin": docbin,
    "brat": brat,
    "ccks2017": ccks_folder,
    "ccks2019": ccks_json,
    "chineseblue": chineseblue,
    "cmeee": cmeee,
    "label-studio": label_studio,
    "prodigy": prodigy,
    "doccano": doccano,
    "chip2020": chip,
    "ccks2017-answers": ccks_answers,
    "inline": inline,
    "bio": bio,
}
_NOT_LABELLED = {*UNLABELLED, *TERM_LISTS, LABEL_MAP, ABOUT, NOTES, TERMS}
_CONTROL = re.compile(r"[\0-\x1f]")


def _annotations(path: Path) -> Path | None:
    """The file that would hold a note's entities, if `path` is only a note."""
    if path.name.endswith(".txt" + ccks_folder.NOTE_SUFFIX):
        return path.with_name(path.name.removesuffix(ccks_folder.NOTE_SUFFIX))
    if path.suffix == ".txt" and is_file(pair := path.with_suffix(".ann")):
        return pair
    return None


def _check_record(record: Record) -> None:
    if (size := len(record.text)) > MAX_RECORD_CHARACTERS:
        raise Invalid(f"longer than {MAX_RECORD_CHARACTERS:,} characters")
    labels, strings = set(), [record.text, record.id, record.group, *record.cats]
    for start, end, label, _, _, code, attributes in record.entities:
        if not (0 <= start < end <= size and label):
            raise Invalid("an entity is empty or has no label")
        labels.add(label)
        if code or attributes:
            strings.append(json.dumps([code, attributes], ensure_ascii=False, default=str))
    if is_damaged("".join([*strings, *labels])):
        raise Invalid("it holds half of a character (a lone surrogate)")
    if _CONTROL.search("".join(labels)):
        raise Invalid("a label holds a control character")


def _read_file(source: CorpusFile, format: str | None) -> Iterator[Record]:
    tally = source.tally
    if format in (None, "ccks2017"):
        # CCKS-2017 is two formats under one name.
        names = ["ccks2017", "ccks2017-answers"] if format else FORMATS
        format = next((name for name in names if FORMATS[name].recognises(source)), format)
    if format is None:
        if source.head:
            cause = f"not labelled text in a known format ({', '.join(FORMATS)}; see --format)"
            tally.reject(source.shown, cause)
        tally.remark("Empty files", not source.head)
        return
    tally.formats[format] += 1
    for number, record in enumerate(FORMATS[format].read(source), 1):
        try:
            _check_record(record)
        except Invalid as cause:
            tally.reject(f"{source.shown}, record {number}", cause)
            continue
        if record.text:
            yield record
        else:
            tally.remark("Records with no text, left out")


def read_files(
    paths: Iterable[Path],
    root: Path,
    tally: Tally,
    *,
    format: str | None = None,
    encoding: str | None = None,
) -> list[Record]:
    """The records of some files under `root`, with their labels as read."""
    records: list[Record] = []
    notes: list[Path] = []
    used: set[Path] = set()
    for path in paths:
        if _annotations(path):
            notes.append(path)
        else:
            source = CorpusFile(path, name_within(root, path), encoding, tally, used)
            records += _read_file(source, format)
    for note in notes:
        if note not in used:
            tally.reject(readable(str(note)), "no file gives this note's entities")
    return records


def corpus_files(folder: Path, tally: Tally) -> list[Path]:
    files = files_under(folder)
    kept = [path for path in files if not is_documentation(path)]
    tally.remark("README, licence and settings files passed over", len(files) - len(kept))
    return kept


def _files_at(path: Path, tally: Tally) -> tuple[Path, list[Path]]:
    """The folder that names are relative to, and the files to read."""
    if is_dir(path):
        return path, corpus_files(path, tally)
    if not is_file(path):
        raise CnerError(f"{path}: no such file or folder.")
    pair = _annotations(path)
    return path.parent, [pair if pair and is_file(pair) else path]


@no_cycle_collection()
def read_corpus(
    path: Path,
    *,
    format: str | None = None,
    encoding: str | None = None,
    skip_invalid: bool = False,
    labels: Mapping[str, str] | None = None,
) -> tuple[list[Record], Tally]:
    """Read a file or a folder, telling each file's format from its content."""
    path, tally = Path(path), Tally(skip_invalid)
    format = format and format.lower()
    if format is not None and format not in FORMATS:
        raise CnerError(f"{format!r} is not a format. Choose from: {', '.join(FORMATS)}.")
    root, files = _files_at(path, tally)
    records = read_files(files, root, tally, format=format, encoding=encoding)
    if not records:
        raise CnerError("\n".join([f"{path}: no labelled records.", *tally.lines()]))
    return relabel(records, new_names(records, labels or {}), tally), tally


@no_cycle_collection()
def labelled_texts(path: Path, tally: Tally) -> list[str]:
    """The texts of a labelled file, or of every split of a corpus folder, prepared or not."""
    root, files = _files_at(path, tally)
    if root == path:
        files = [f for f in files if f.relative_to(root).parts[0].lower() not in _NOT_LABELLED]
    return [record.text for record in read_files(files, root, tally)]

"""The checks that `spacy debug data` makes only for spaCy's own component."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from spacy_cner.corpus.leaks import comparable
from spacy_cner.corpus.record import Record
from spacy_cner.corpus.splits import Splits
from spacy_cner.errors import CnerError

RARE_BELOW = 50
_SHOWN = 3


def first_few(places: Sequence[str]) -> str:
    return ", ".join(places[:_SHOWN]) + (", ..." if len(places) > _SHOWN else "")


def _labels(splits: Splits) -> Iterator[str]:
    counts = {
        name: Counter(entity.label for record in records for entity in record.nested)
        for name, records in splits.items()
    }
    for name, labels in counts.items():
        if not labels:
            raise CnerError(
                f"The {name} set has no entities (records: {len(splits[name])}). It needs labelled "
                "records that no other set holds. Without dev or test files, one is cut for you."
            )
    train = counts["train"]
    for name in ("dev", "test"):
        if unseen := sorted(counts[name].keys() - train.keys()):
            yield f"Labels in {name} but not in training, never to be found: {', '.join(unseen)}"
    if rare := [f"{label} ({n})" for label, n in sorted(train.items()) if n < RARE_BELOW]:
        yield f"Labels with under {RARE_BELOW} training entities: {', '.join(rare)}"


def _conflicts(records: Sequence[Record]) -> Iterator[str]:
    seen: dict[str, dict[str, str]] = defaultdict(dict)
    for record in records:
        for start, end, label, *_ in record.flat:
            place = f"{label} at {record.where} ({start}, {end})"
            seen[comparable(record.text[start:end])].setdefault(label, place)
    if conflicts := [" but ".join(found.values()) for found in seen.values() if len(found) > 1]:
        examples = "".join(f"\n  {conflict}" for conflict in conflicts[:_SHOWN])
        yield f"Training mentions with more than one label: {len(conflicts):,}{examples}"


def _duplicates(name: str, records: Sequence[Record]) -> Iterator[str]:
    first: dict[str, Record] = {}
    pairs = [(record, first.setdefault(record.text, record)) for record in records]
    if repeats := [(record, original) for record, original in pairs if record is not original]:
        places = [record.where for record, _ in repeats]
        differing = sum(record.entities != original.entities for record, original in repeats)
        yield (
            f"Records in {name} that repeat another, all kept: {len(repeats):,}, of which "
            f"{differing:,} labelled differently ({first_few(places)})"
        )


def check(splits: Splits) -> list[str]:
    """Return warnings, which give positions and no text. A set with no entities is an error."""
    warnings = [*_labels(splits), *_conflicts(splits["train"])]
    for name, records in splits.items():
        warnings += _duplicates(name, records)
    trained = {record.group for record in splits["train"]}
    for name in ("dev", "test"):
        if shared := trained & {record.group for record in splits[name]}:
            warnings.append(f"Groups in both train and {name}, which flatters it: {len(shared):,}")
    return warnings

"""Counts of what reading or writing a corpus repaired, skipped or left out."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from spacy_cner.corpus.record import Record
from spacy_cner.errors import CnerError


class Invalid(CnerError):
    """The cause of one record's fault. `Tally.checking` adds where it is."""


@dataclass
class Tally:
    """The files read in each format, a count for each kind of change, and the skipped records."""

    skip_invalid: bool = False
    formats: Counter[str] = field(default_factory=Counter)
    remarks: Counter[str] = field(default_factory=Counter)
    skipped: list[str] = field(default_factory=list)

    def remark(self, what: str, count: int = 1) -> None:
        if count:
            self.remarks[what] += count

    def reject(self, where: str, cause: object) -> None:
        if not self.skip_invalid:
            raise CnerError(
                f"{where}: {cause}. Correct it, or leave it out with --skip-invalid."
            ) from None
        self.skipped.append(f"{where}: {cause}")

    @contextmanager
    def checking(self, where: str) -> Iterator[None]:
        """Stop at an invalid record, or list it and go on."""
        try:
            yield
        except Invalid as cause:
            self.reject(where, cause)

    def lines(self) -> list[str]:
        lines = [f"{what}: {count:,}" for what, count in self.remarks.items()]
        if self.skipped:
            lines.append(f"Invalid records skipped: {len(self.skipped):,}")
        return lines + [f"  {entry}" for entry in self.skipped]


def summarise(records: Sequence[Record]) -> dict[str, Any]:
    labels = Counter(entity.label for record in records for entity in record.entities)
    return {
        "records": len(records),
        "groups": len({record.group for record in records}),
        "characters": sum(len(record.text) for record in records),
        "entities": labels.total(),
        "labels": dict(sorted(labels.items())),
    }

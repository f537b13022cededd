"""The values and entities of one note, placed by their offsets in its clean view."""

from dataclasses import dataclass
from enum import StrEnum

from spacy_cner.pipeline.values.keys import Details

# A regimen is read as a drug is, but a dose is that of one of its drugs.
REGIMEN = "REGIMEN"
# A marker is a test whose result may also be a genotype.
MARKER = "MARKER"


class Role(StrEnum):
    """What an entity is, which decides the details that it can have."""

    TEST = "test"
    DRUG = "drug"
    EXAMINATION = "examination"
    PROCEDURE = "procedure"
    PROBLEM = "problem"
    SITE = "site"


@dataclass(slots=True, eq=False)
class Mention:
    """An entity. `reach` is the end of the result or the order that follows it, or its own end."""

    start: int
    end: int
    role: Role
    reach: int
    details: Details
    label: str = ""  # in capitals


@dataclass(slots=True, eq=False)
class Value:
    """A value. Others may share its `details`, so they are replaced and never changed in place."""

    start: int
    end: int
    label: str
    details: Details
    owners: tuple[Mention, ...] = ()
    doubtful: bool = False  # no value at all, unless it finds an owner
    vital_sign: str = ""
    result_start: int | None = None  # a vital sign starts at its name, and its result here

    def give(self, *mentions: Mention) -> None:
        for mention in mentions:
            mention.details.update(self.details)
        self.owners += mentions

"""Finding a column by the name that the user gave."""

import unicodedata
from collections.abc import Sequence

from spacy_cner.errors import CnerError

_LONGEST_NAME = 30


def find_column(names: Sequence[str], wanted: str, where: str) -> int | None:
    """The column's index. Letter case, width and spaces count only if they tell two apart."""
    key = _fold(wanted)
    found = [index for index, name in enumerate(names) if name == wanted]
    found = found or [index for index, name in enumerate(names) if _fold(name) == key]
    if len(found) > 1:
        raise CnerError(f"{where} has {len(found)} columns named {wanted!r}. Rename all but one.")
    return found[0] if found else None


def _fold(name: str) -> str:
    return "".join(unicodedata.normalize("NFKC", name).casefold().split())


def missing_column(where: str, wanted: str, names: Sequence[str], advice: str = "") -> CnerError:
    # In a file with no header the first row is a patient's note, which an error must not quote.
    shown = [
        "(text, not a name)" if len(name) > _LONGEST_NAME or set(name) & set("，。") else repr(name)
        for name in names
        if name.strip()
    ]
    found = ", ".join(shown) or "none"
    return CnerError(f"{where} has no column {wanted!r}. Columns found: {found}.{advice}")

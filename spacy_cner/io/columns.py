"""Finding columns by the names that the user gave."""

import unicodedata
from collections.abc import Iterable, Sequence

from spacy_cner.errors import CnerError
from spacy_cner.io.paths import readable


def find_column(names: Sequence[str], wanted: str, where: str) -> int | None:
    """The column's index. Letter case, width and spaces count only if they tell two apart."""
    wanted = readable(wanted)
    key = fold_name(wanted)
    found = [index for index, name in enumerate(names) if name == wanted]
    found = found or [index for index, name in enumerate(names) if fold_name(name) == key]
    if len(found) > 1:
        raise CnerError(f"{where} has {len(found)} columns named {wanted!r}. Rename all but one.")
    return found[0] if found else None


def fold_name(name: str) -> str:
    return "".join(unicodedata.normalize("NFKC", name).casefold().split()).lstrip("\ufeff")


def missing_column(where: str, wanted: str, names: Iterable[str], advice: str = "") -> CnerError:
    """Give `names` only if they are surely names: a first row may be a patient's."""
    found = ", ".join(map(repr, names))
    found = f" Columns found: {found}." if found else ""
    return CnerError(f"{where} has no column {readable(wanted)!r}.{found}{advice}")

"""The clean view: a note as a person reads it, with a map back to the text as it was given."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from spacy_cner.text.entity import Offsets
from spacy_cner.text.normalise import fold, normalise


@dataclass(frozen=True, eq=False)
class View:
    """Character i of `text` stands for source[starts[i] : ends[i]].

    `text` is folded, and keeps its digits. Its only white space is a space, a tab between cells,
    and a line break that is not known to be a wrap. Without a map, no offset has moved.
    """

    source: str
    text: str
    starts: NDArray[np.int64] | None = None
    ends: NDArray[np.int64] | None = None

    @cached_property
    def normalised(self) -> str:
        """The text as the model reads it, with the same offsets."""
        return normalise(self.text)

    def to_source(self, start: int, end: int) -> Offsets:
        """The offsets in `source` of text[start:end], which is not empty."""
        if self.starts is None or self.ends is None:
            return start, end
        return int(self.starts[start]), int(self.ends[end - 1])

    def from_source(self, start: int, end: int) -> Offsets:
        """The offsets in `text` of what is left of source[start:end], which may be nothing."""
        if self.starts is None or self.ends is None:
            return start, end
        first = int(self.ends.searchsorted(start, "right"))
        return first, max(first, int(self.starts.searchsorted(end)))


def clean_view(source: str) -> View:
    return View(source, "\t".join(map(fold, source.split("\t"))))

"""The clean view: a note as a person reads it, with a map back to the text as it was given."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from spacy_cner.text import spacing, web
from spacy_cner.text.entity import Offsets
from spacy_cner.text.normalise import fold, normalise


@dataclass(frozen=True, eq=False)
class View:
    """Character i of `text` stands for source[starts[i] : ends[i]].

    `text` is folded, and keeps its digits. Its only white space is a space, a tab between cells,
    and a line break that is not known to be a wrap. Without a map, no offset has moved.
    `boundaries` are the offsets in `text` that no entity may hold, such as the break after an item.
    """

    source: str
    text: str
    starts: NDArray[np.int64] | None = None
    ends: NDArray[np.int64] | None = None
    boundaries: tuple[int, ...] = ()

    @cached_property
    def normalised(self) -> str:
        """The text as the model reads it, with the same offsets. A boundary after a word is 、."""
        text = normalise(self.text)
        if not self.boundaries:
            return text
        chars = list(text)
        for at in self.boundaries:
            if (
                self.text[at] in "\t\n"
                and 0 < at < len(text) - 1
                and text[at - 1] not in "。;!?:,、"
            ):
                chars[at] = "、"
        return "".join(chars)

    def to_source(self, start: int, end: int) -> Offsets:
        """The offsets in `source` of text[start:end], which is not empty."""
        if self.starts is None or self.ends is None:
            return start, end
        start = self.starts.item(start)
        return start, web.past_closing_tag(self.source, start, self.ends.item(end - 1))

    def from_source(self, start: int, end: int) -> Offsets:
        """The offsets in `text` of what is left of source[start:end], which may be nothing."""
        if self.starts is None or self.ends is None:
            return start, end
        first = int(self.ends.searchsorted(start, "right"))
        return first, max(first, int(self.starts.searchsorted(end)))

    def part(self, start: int, end: int) -> View:
        """The view of source[start:end], read as it is within the whole."""
        first, stop = self.from_source(start, end)
        inside = self.boundaries[slice(*np.searchsorted(self.boundaries, (first, stop)))]
        part = View(self.source[start:end], self.text[first:stop])
        if self.starts is not None and self.ends is not None:
            starts, ends = (
                (x[first:stop] - start).clip(0, end - start) for x in (self.starts, self.ends)
            )
            part = replace(part, starts=starts, ends=ends)
        return replace(part, boundaries=tuple(at - first for at in inside))

    def _edited(self, edits: Iterable[web.Edit]) -> View:
        """Apply sorted, disjoint edits, each of which leaves one character or none."""
        if not (columns := list(zip(*edits, strict=True))):
            return self
        firsts, stops, shown = columns
        text, size = self.text, len(self.text)
        pieces = (text[a:b] + char for a, b, char in zip((0, *stops), firsts, shown, strict=False))
        first, stop = np.array(firsts), np.array(stops)
        depth = np.bincount(first, minlength=size + 1) - np.bincount(stop, minlength=size + 1)
        kept = depth.cumsum()[:-1] == 0
        kept[first] = np.fromiter(map(bool, shown), bool)
        starts = np.arange(size) if self.starts is None else self.starts
        ends = starts + 1 if self.ends is None else self.ends.copy()
        ends[first] = ends[stop - 1]
        return View(self.source, "".join(pieces) + text[stops[-1] :], starts[kept], ends[kept])


def _as_shown(source: str) -> View:
    view = View(source, source)
    for edits in (web.references, web.tags, web.invisible) if web.may_hide(source) else ():
        view = view._edited(edits(view.text))
    return view


def visible(source: str) -> str:
    """The text without markup and invisible characters."""
    return source if source.isalnum() else _as_shown(source).text


def clean_view(source: str) -> View:
    view = _as_shown(source)
    unfolded, view = view.text, View(source, fold(view.text), view.starts, view.ends)
    if not ("\n" in view.text or " " in view.text or "\t" in view.text):
        return view
    view = view._edited(spacing.wraps(view.text, unfolded))
    for edits in (spacing.idle_spaces, spacing.runs):
        view = view._edited(edits(view.text))
    if not any(mark in view.text for mark in "\t\n\r"):
        return view
    boundaries = tuple(spacing.boundaries(view.text))
    return replace(view, text=view.text.replace("\r", "\n"), boundaries=boundaries)


def model_text(source: str) -> str:
    """A note as the model reads it."""
    return clean_view(source).normalised

"""What the network reads: windows laid end to end, with no padding, and the order to visit them."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from spacy_cner.text.normalise import code_points

Ints = NDArray[np.int64]
BIGRAM_SHIFT = 21  # the bits of a code point


class Plan(NamedTuple):
    """One direction's walk over N characters and M words. Step t visits every window's t-th
    character, longest window first. Rows count characters of the batch; row N is the zero state.
    """

    steps: Ints  # (T + 1,) step t makes visits steps[t] to steps[t + 1]
    rows: Ints  # (N,) the row of each visit
    previous: Ints  # (N,) the row before it in this direction
    arrivals: Ints  # (N + 1,) words[arrivals[k] : arrivals[k + 1]] end at visit k
    words: Ints  # (M,) word numbers, in the order they are completed
    sources: Ints  # (M,) the row at which each of those began

    def without_words(self) -> Plan:
        none = self.words[:0]
        return self._replace(arrivals=np.zeros_like(self.arrivals), words=none, sources=none)


def make_plan(lengths: Ints, first: Ints, last: Ints, *, reverse: bool) -> Plan:
    """Plan a walk over windows of `lengths`, with words from rows `first` to `last`, inclusive."""
    size = int(lengths.sum())
    row = np.arange(size)
    window = np.repeat(np.arange(len(lengths)), lengths)
    ends = lengths.cumsum()
    step = ends[window] - 1 - row if reverse else row - (ends - lengths)[window]
    rank = np.argsort(np.argsort(-lengths, kind="stable"))
    steps = np.concatenate([[0], np.bincount(step).cumsum()])
    visit = steps[step] + rank[window]
    rows = np.empty_like(row)
    rows[visit] = row
    previous = np.where(step == 0, size, row + (1 if reverse else -1))[rows]
    sources, targets = (last, first) if reverse else (first, last)
    words = np.argsort(visit[targets], kind="stable")
    arrivals = np.concatenate([[0], np.bincount(visit[targets], minlength=size).cumsum()])
    return Plan(steps, rows, previous, arrivals, words, sources[words])


@dataclass
class Batch:
    """Normalised windows, and each one's matches as rows of (first, last, vector, label, usage)."""

    texts: list[str]
    matches: list[Ints]

    @cached_property
    def lengths(self) -> Ints:
        return np.array([len(text) for text in self.texts], dtype=np.int64)

    @cached_property
    def offsets(self) -> Ints:
        return np.concatenate([[0], self.lengths.cumsum()])

    @cached_property
    def chars(self) -> Ints:
        return code_points("".join(self.texts))

    @cached_property
    def bigrams(self) -> Ints:
        """Each character with the next, as one number. A window's last is paired with zero."""
        following = np.concatenate([self.chars[1:], self.chars[:1]])
        following[self.offsets[1:] - 1] = 0
        return self.chars << BIGRAM_SHIFT | following

    @cached_property
    def blanks(self) -> Ints:
        """The rows of white space, all of which is normalised to a space."""
        return np.flatnonzero(self.chars == ord(" "))

    @cached_property
    def open_gaps(self) -> Ints:
        """The rows of spaces that stand beside a Chinese character, and that no match spans."""
        rows = self.blanks[(self.blanks > 0) & (self.blanks < len(self.chars) - 1)]
        before, after = self.chars[rows - 1] >= 0x3400, self.chars[rows + 1] >= 0x3400
        rows = rows[before | after]
        first, last = np.sort(self.words[:, :2], axis=0).T if len(rows) else (rows, rows)
        return rows[first.searchsorted(rows) == last.searchsorted(rows)]

    @cached_property
    def words(self) -> Ints:
        """All matches, with `first` and `last` as rows of the batch."""
        words = np.concatenate([np.empty((0, 5), np.int64), *self.matches])
        if len(words):
            words[:, :2] += np.repeat(self.offsets[:-1], [len(m) for m in self.matches])[:, None]
        return words

    @cached_property
    def plain_plans(self) -> tuple[Plan, ...]:
        return tuple(plan.without_words() for plan in self.plans)

    @cached_property
    def plans(self) -> tuple[Plan, ...]:
        """The forward and the backward walk."""
        first, last = self.words[:, 0], self.words[:, 1]
        return tuple(make_plan(self.lengths, first, last, reverse=r) for r in (False, True))


class WordBatch(Batch):
    """Windows whose units, and so whose rows, are words: the matches cover each text in order."""

    @cached_property
    def lengths(self) -> Ints:
        return np.array([len(words) for words in self.matches], dtype=np.int64)

    @cached_property
    def spelling(self) -> Batch:
        """Each word as a window of characters."""
        pairs = zip(self.texts, self.matches, strict=True)
        return Batch([text[a : b + 1] for text, words in pairs for a, b, *_ in words.tolist()], [])

    @cached_property
    def blanks(self) -> Ints:
        return np.flatnonzero([word.isspace() for word in self.spelling.texts])

    @cached_property
    def plans(self) -> tuple[Plan, ...]:
        none = self.lengths[:0]
        return tuple(make_plan(self.lengths, none, none, reverse=r) for r in (False, True))

"""What the network reads: windows laid end to end, with no padding, and the order to visit them."""

from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from spacy_cner.text.normalise import code_points

Ints = NDArray[np.int64]
BIGRAM_SHIFT = 21  # the bits of a code point
_NO_WORDS = np.empty((0, 5), np.int64)


class Plan(NamedTuple):
    """One direction's walk over N characters and M words. Step t visits every window's t-th
    character. Rows count characters of the batch; row N is the zero state.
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


def make_plans(lengths: Ints, words: Ints) -> tuple[Plan, ...]:
    """The forward and the backward walk over windows of `lengths`, with `Batch.words`."""
    from spacy_cner.network.kernels.indices import walk

    return tuple(Plan(*walk(lengths, words, reverse)) for reverse in (False, True))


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
        return np.array([*accumulate(self.lengths.tolist(), initial=0)], np.int64)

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
        return (self.chars == ord(" ")).nonzero()[0]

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
        words = np.ascontiguousarray(np.concatenate([_NO_WORDS, *self.matches]))
        if len(self.matches) > 1:
            words[:, :2] += np.repeat(self.offsets[:-1], [len(m) for m in self.matches])[:, None]
        return words

    @cached_property
    def plain_plans(self) -> tuple[Plan, ...]:
        return tuple(plan.without_words() for plan in self.plans)

    @cached_property
    def plans(self) -> tuple[Plan, ...]:
        return make_plans(self.lengths, self.words)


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
        return make_plans(self.lengths, self.words[:0])

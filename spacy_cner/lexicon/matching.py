"""Lexicon matches as the network takes them, cross-fitted while training."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from spacy_cner.lexicon.entries import Evidence, Lexicon, commonest

Ints = NDArray[np.int64]
HIDDEN = -1
_HELD, _SHARES = (1, 3, 10), (0.1, 0.3, 0.6, 0.9)
USAGES = len(_HELD) + 1 + 2 * (len(_SHARES) + 1)


def usage(held: Ints, marked: Ints) -> Ints:
    """A class for terms that `held` groups have in their text, and `marked` as an entity.

    One that none marks is classed by how many passed it over. Any other is classed by the share
    that marked it, and by whether they are more than two.
    """
    shares = np.digitize(marked / np.maximum(held, 1), _SHARES)
    return np.where(
        marked > 0, len(_HELD) + 1 + 2 * shares + (marked > 2), np.digitize(held, _HELD)
    )


class Matcher:
    """Gives a window's matches as rows of (first, last, vector row, label number, usage).

    `kinds` are labels that terms have and entities do not. They are numbered after `labels`.
    """

    def __init__(self, lexicon: Lexicon, labels: Sequence[str], kinds: Sequence[str] = ()) -> None:
        self.lexicon, self.labels, self.kinds, self.names = (
            lexicon,
            labels,
            kinds,
            [*labels, *kinds],
        )
        self.counts = np.array(list(lexicon.counts.values()), np.int64).reshape(-1, 2)
        self.features = np.column_stack([lexicon.features(self.names), usage(*self.counts.T)])
        self.singles = {term for term, label in lexicon.labels.items() if label and len(term) == 1}

    def __call__(self, text: str) -> Ints:
        found = self.lexicon.find(text)
        return np.concatenate([found[:, :2], self.features[found[:, 2]]], 1)


class CrossFit:
    """Shows a training record the lexicon as it would be without that record's group.

    A model that finds every answer in the lexicon learns to miss whatever is not in it.
    """

    def __init__(self, matcher: Matcher, evidence: Evidence) -> None:
        self.matcher, self.groups = matcher, evidence.groups
        numbers = {label: number for number, label in enumerate(matcher.names, 1)}
        others = Lexicon(e for e in matcher.lexicon.entries if e.source != "entity").labels
        self.changes: dict[str, dict[int, int]] = defaultdict(dict)
        for index, term in enumerate(matcher.lexicon.terms):
            for group in evidence.markers(term):
                label = commonest(evidence.marks[term], group) or others.get(term)
                self.changes[group][index] = HIDDEN if label is None else numbers.get(label, 0)

    def __call__(self, text: str, group: str, drop: float) -> Ints:
        """The matches that `group` may see, less a random share `drop`."""
        found = self.matcher.lexicon.find(text)
        rows = np.hstack([found[:, :2], self.matcher.features[found[:, 2]]])
        changes, terms = self.changes.get(group, {}), found[:, 2].tolist()
        pairs = zip(terms, rows[:, 3].tolist(), strict=True)
        rows[:, 3] = [changes.get(term, label) for term, label in pairs]
        held, marked = self.matcher.counts[found[:, 2]].T
        rows[:, 4] = usage(held - (group in self.groups), marked - [t in changes for t in terms])
        return rows[(rows[:, 3] != HIDDEN) & (np.random.random(len(rows)) >= drop)]

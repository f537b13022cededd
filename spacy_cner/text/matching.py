"""Lexicon matches as the network takes them, cross-fitted while training."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from .lexicon import Lexicon, commonest

HIDDEN = -1


class Matcher:
    """Gives a window's matches as rows of (first, last, vector row, label number)."""

    def __init__(self, lexicon: Lexicon, labels: Sequence[str]) -> None:
        self.lexicon, self.labels = lexicon, labels
        self.features = lexicon.features(labels)
        self.singles = {term for term, label in lexicon.labels.items() if label and len(term) == 1}

    def __call__(self, text: str) -> NDArray[np.int64]:
        found = self.lexicon.find(text)
        return np.hstack([found[:, :2], self.features[found[:, 2]]])


class CrossFit:
    """Shows a training record the lexicon as it would be without that record's group.

    A model that finds every answer in the lexicon learns to miss whatever is not in it.
    """

    def __init__(self, matcher: Matcher, groups: dict[str, dict[str, set[str]]]) -> None:
        self.matcher, self.groups = matcher, groups
        numbers = {label: number for number, label in enumerate(matcher.labels, 1)}
        others = Lexicon(e for e in matcher.lexicon.entries if e.source != "entity").labels
        self.changes: dict[str, dict[int, int]] = defaultdict(dict)
        for index, term in enumerate(matcher.lexicon.terms):
            labels = groups.get(term, {})
            for group in set().union(*labels.values()):
                label = commonest(labels, group) or others.get(term)
                self.changes[group][index] = HIDDEN if label is None else numbers.get(label, 0)

    def __call__(self, text: str, group: str, drop: float) -> NDArray[np.int64]:
        """The matches that `group` may see, less a random share `drop`."""
        found = self.matcher.lexicon.find(text)
        rows = np.hstack([found[:, :2], self.matcher.features[found[:, 2]]])
        changes = self.changes.get(group, {})
        pairs = zip(found[:, 2].tolist(), rows[:, 3].tolist(), strict=True)
        rows[:, 3] = [changes.get(term, label) for term, label in pairs]
        return rows[(rows[:, 3] != HIDDEN) & (np.random.random(len(rows)) >= drop)]

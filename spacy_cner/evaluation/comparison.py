"""A pipeline beside the base that it was trained from, on the same answers."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from spacy_cner.evaluation import bootstrap
from spacy_cner.evaluation.results import Result
from spacy_cner.evaluation.scores import prf

# A label of the base's is another name for one of the corpus's, if this share of its predictions
# have the edges of answers with that one.
SAME_KIND = 1 / 3


def against_base(
    results: Sequence[Result], base: Sequence[Result], base_labels: Collection[str]
) -> dict[str, Any]:
    """Strict scores of both, and the difference in F1, for results that have the same answers.

    `base_labels` are those that the base can give. docs/evaluation.md defines each key.
    """
    labels = sorted({answer.label for result in results for answer in result.gold})
    known = {*base_labels, *(entity.label for result in base for entity in result.predicted)}
    read_as = _other_names(base, known - set(labels), set(labels) - known)
    lacks = [label for label in labels if label not in {*known, *read_as.values()}]
    own = {label: label for label in labels}
    sides = _renamed(base, own | read_as), _renamed(results, own)
    counts = np.stack([bootstrap.counts_by_group(side, labels) for side in sides], axis=2)
    samples = bootstrap.resampled(counts)  # [resamples, labels, sides, 3]

    def row(names: Collection[str]) -> dict[str, Any]:
        chosen = [label in names for label in labels]
        before, after = (prf(*side) for side in counts[:, chosen].sum((0, 1)).tolist())
        scores = {"base": before, "model": after, "difference": after["f"] - before["f"]}
        if len(counts) > 1:
            # A resample that holds no such entity says nothing of the difference.
            drawn = (pair for pair in samples[:, chosen].sum(1).tolist() if np.any(pair))
            scores["interval"] = bootstrap.bounds([prf(*b)["f"] - prf(*a)["f"] for a, b in drawn])
        return scores

    shared = set(labels) - set(lacks)
    return {
        "all": row(labels),
        **({"shared": row(shared)} if lacks and shared else {}),
        "by_label": {label: row([label]) for label in labels},
        "lacks": lacks,
        "read_as": read_as,
        "left_out": {"base": _others(base, own | read_as), "model": _others(results, own)},
        **bootstrap.basis(len(counts)),
    }


def _other_names(base: Sequence[Result], extra: set[str], lacking: set[str]) -> dict[str, str]:
    """For labels that only the base has, the corpus's name for the same kind of entity."""
    totals, pairs = Counter[str](), Counter[tuple[str, str]]()
    for result in base:
        answers = {answer[:2]: answer.label for answer in result.gold if answer.label in lacking}
        for entity in result.predicted:
            totals[entity.label] += 1
            if entity.label in extra and entity[:2] in answers:
                pairs[entity.label, answers[entity[:2]]] += 1
    rising = reversed(pairs.most_common())
    names = {old: new for (old, new), count in rising if count >= SAME_KIND * totals[old]}
    names |= {old: new for old in extra for new in lacking if old.casefold() == new.casefold()}
    return dict(sorted(names.items()))


def _renamed(results: Sequence[Result], names: Mapping[str, str]) -> list[Result]:
    """The results with only the predictions whose label is in `names`, under its new name."""
    return [
        replace(
            r, predicted=[e._replace(label=names[e.label]) for e in r.predicted if e.label in names]
        )
        for r in results
    ]


def _others(results: Sequence[Result], names: Collection[str]) -> dict[str, int]:
    labels = (entity.label for result in results for entity in result.predicted)
    return dict(sorted(Counter(label for label in labels if label not in names).items()))

"""The measures of Dong et al. (2019), with characters as the tokens so that all systems compare."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from spacy_cner.evaluation.results import Result
from spacy_cner.text.entity import Entity


def _labels(size: int, mentions: Sequence[Entity]) -> list[str]:
    """Each character's label: that of the longest mention over it, or empty."""
    labels = [""] * size
    for start, end, label, *_ in sorted(mentions, key=lambda mention: mention.end - mention.start):
        labels[start:end] = [label] * (end - start)
    return labels


def token_scores(results: Sequence[Result]) -> dict[str, Any]:
    pairs = Counter[tuple[str, str]]()
    for result in results:
        sides = (_labels(len(result.record.text), x) for x in (result.gold, result.predicted))
        pairs.update(zip(*sides, strict=True))
    either = Counter[str]()
    for (gold, predicted), count in pairs.items():
        either[gold] += count
        either[predicted] += count
    by_label = {gold: 2 * pairs[gold, gold] / either[gold] for gold, _ in sorted(pairs) if gold}
    exact = sum(len({m[:3] for m in r.gold} & {m[:3] for m in r.predicted}) for r in results)
    return {
        # As in the paper, "outside" is a class, so precision, recall and F are one number.
        "micro_f": sum(pairs[label, label] for label in either) / pairs.total(),
        "macro_f": sum(by_label.values()) / max(len(by_label), 1),
        "by_label": by_label,
        "entity_accuracy": exact / max(sum(len(result.gold) for result in results), 1),
    }


def by_note_type(results: Sequence[Result]) -> dict[str, Any]:
    """A note's type is the name of the folder that holds its file."""
    types: dict[str, list[Result]] = {}
    for result in results:
        types.setdefault(["", *result.record.id.split("/")][-2], []).append(result)
    return {name: token_scores(types[name]) for name in sorted(types)}

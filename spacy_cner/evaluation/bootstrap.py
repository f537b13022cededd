"""Bootstrap intervals. Whole groups are drawn, as one patient's notes repeat terms and errors."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from spacy_cner.evaluation.pairing import CORRECT
from spacy_cner.evaluation.results import Result

RESAMPLES = 1000
LEVEL = 0.95
SEED = 0


def counts_by_group(results: Sequence[Result], labels: Sequence[str]) -> NDArray[np.int64]:
    """[groups, labels, 3]: the correct, predicted and gold entities. `labels` must be all."""
    groups = {name: i for i, name in enumerate(dict.fromkeys(r.record.group for r in results))}
    numbers = {name: i for i, name in enumerate(labels)}
    counts = np.zeros((len(groups), len(labels), 3), np.int64)
    for result in results:
        for match in result.matches:
            correct = match.gold if match.kind == CORRECT else None
            for column, entity in enumerate((correct, match.predicted, match.gold)):
                if entity:
                    counts[groups[result.record.group], numbers[entity.label], column] += 1
    return counts


def resampled(counts: NDArray[np.int64]) -> NDArray[np.int64]:
    """Totals over the first axis, for each resample. Arrays of one length get the same draws."""
    random, size = np.random.default_rng(SEED), len(counts)
    draws = (
        np.bincount(random.integers(size, size=size), minlength=size) for _ in range(RESAMPLES)
    )
    return np.array([np.tensordot(drawn, counts, 1) for drawn in draws])


def bounds(samples: ArrayLike) -> list[float]:
    return np.quantile(np.asarray(samples), [(1 - LEVEL) / 2, (1 + LEVEL) / 2]).tolist()


def basis(groups: int) -> dict[str, Any]:
    """What an interval rests on, as it is saved."""
    return {"level": LEVEL, "resamples": RESAMPLES, "groups": groups}

"""Gradient-boosted trees. LightGBM fits them; a linker keeps and runs them as plain arrays."""

from typing import Any, NamedTuple

import numpy as np
from numba import njit
from scipy.special import expit

from spacy_cner.linking.words import Floats, Ints

ROUNDS = 300
SETTINGS = {
    "objective": "binary",
    "learning_rate": 0.05,
    "num_leaves": 31,
    "min_data_in_leaf": 40,
    "feature_fraction": 0.3,
    "lambda_l2": 10,
    "max_bin": 63,
    "use_missing": False,
    "num_threads": 1,
    "force_col_wise": True,
    "verbose": -1,
}


class Trees(NamedTuple):
    """A node's right child follows its left. A leaf splits on -1, and has a value to add."""

    roots: Ints
    splits: Ints
    lefts: Ints
    values: Floats  # the largest value that goes left

    def chances(self, features: Floats) -> Floats:
        return expit(_totals(self, np.ascontiguousarray(features, np.float32)))


def fit_trees(features: Floats, right: Floats, weights: Floats, rounds: int = ROUNDS) -> Trees:
    import lightgbm

    booster = lightgbm.train(SETTINGS, lightgbm.Dataset(features, right, weight=weights), rounds)
    nodes: list[Any] = [tree["tree_structure"] for tree in booster.dump_model()["tree_info"]]
    roots, lefts = np.arange(len(nodes)), []
    for node in nodes:  # which grows by each node's children
        lefts.append(len(nodes))
        nodes += [node[side] for side in ("left_child", "right_child") if side in node]
    splits = np.array([node.get("split_feature", -1) for node in nodes])
    values = np.array([node.get("threshold", node.get("leaf_value")) for node in nodes], np.float32)
    return Trees(roots, splits, np.array(lefts), values)


@njit(cache=True, boundscheck=True)  # as the indices come from a file
def _totals(trees: Trees, features: Floats) -> Floats:
    roots, splits, lefts, values = trees
    totals = np.zeros(len(features), np.float32)
    for first in range(0, len(features), 256):  # rows that stay in the cache
        for root in roots:
            for row in range(first, min(first + 256, len(features))):
                node = root
                while splits[node] >= 0:
                    node = lefts[node] + np.int64(features[row, splits[node]] > values[node])
                totals[row] += values[node]
    return totals

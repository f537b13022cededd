"""Gradient-boosted trees. LightGBM fits them; a linker keeps and runs them as plain arrays."""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit

from spacy_cner.errors import CnerError
from spacy_cner.linking.words import Floats, Ints
from spacy_cner.network.kernels.compiling import kernel

ROUNDS, DEPTH = 300, 6
SETTINGS = {
    "objective": "binary",
    "learning_rate": 0.05,
    "num_leaves": 31,
    "max_depth": DEPTH,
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
    """A node's right child follows its left. A leaf is its own left child."""

    roots: Ints
    splits: Ints
    lefts: Ints
    values: Floats  # the largest value that goes left, or what a leaf adds

    def chances(self, features: Floats) -> Floats:
        # The arrays come from a file, and the kernel checks no index.
        count, leaves = len(self.values), self.lefts == np.arange(len(self.values))
        for indices, end in (
            (self.roots, count),
            (self.lefts, count),
            (self.lefts + ~leaves, count),
            (self.splits, features.shape[1]),
        ):
            if len(self.splits) != count or indices.min() < 0 or indices.max() >= end:
                raise CnerError("The saved linker is damaged. Build it again.")
        return expit(_totals(self, np.ascontiguousarray(features, np.float32)))


def fit_trees(features: Floats, right: Floats, weights: Floats, rounds: int = ROUNDS) -> Trees:
    import lightgbm

    booster = lightgbm.train(SETTINGS, lightgbm.Dataset(features, right, weight=weights), rounds)
    nodes: list[Any] = [tree["tree_structure"] for tree in booster.dump_model()["tree_info"]]
    roots, lefts = np.arange(len(nodes)), []
    for index, node in enumerate(nodes):  # which grows by each node's children
        lefts.append(len(nodes) if "left_child" in node else index)
        nodes += [node[side] for side in ("left_child", "right_child") if side in node]
    splits = np.array([node.get("split_feature", 0) for node in nodes])
    values = np.array([node.get("threshold", node.get("leaf_value")) for node in nodes], np.float32)
    return Trees(roots, splits, np.array(lefts), values)


@kernel
def _totals(trees: Trees, features: Floats) -> Floats:
    """Many rows go down a tree together, so that the processor need guess no branch."""
    roots, splits, lefts, values = trees
    totals, nodes = np.zeros(len(features), np.float32), np.zeros(64, np.uint64)
    bounds = np.where(lefts == np.arange(len(lefts)), np.float32(np.inf), values)
    for first in range(0, len(features), len(nodes)):
        block = features[first : first + len(nodes)]
        for root in roots:
            for row in range(len(block)):
                nodes[row] = root
            for _ in range(DEPTH):
                for row in range(len(block)):
                    node = nodes[row]
                    nodes[row] = lefts[node] + (block[row, np.uint64(splits[node])] > bounds[node])
            for row in range(len(block)):
                totals[first + row] += values[nodes[row]]
    return totals

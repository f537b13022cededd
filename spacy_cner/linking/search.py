"""Finding the texts that share most n-grams with a mention."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from spacy_cner.linking.words import WEAK, Floats, Ints, Texts
from spacy_cner.network.kernels.compiling import kernel


class Grams(NamedTuple):
    """The n-grams of `size` texts: the text of each, its hash, and how much it counts."""

    size: int
    rows: Ints
    keys: Ints
    values: Floats


def grams_of(words: Texts, characters: Texts) -> Grams:
    """Words that are not weak, pairs of them, and pairs of characters. A word's key is its unit."""
    rows, written = words.rows, words.written
    strong = words.weights > WEAK
    values = np.minimum(words.weights, 1)
    parts = [(rows[strong], words.units[strong], values[strong])]
    for salt, texts, kept in (
        (1, words, written & (words.weights > 0.5)),
        (2, characters, slice(None)),
    ):
        rows, units, clauses = texts.rows[kept], texts.units[kept], texts.clauses[kept]
        joined = (rows[1:] == rows[:-1]) & (clauses[1:] == clauses[:-1])
        keys = -((units[:-1] * 1_000_000_007 + units[1:]) * 2 + salt)[joined]
        parts.append((rows[1:][joined], keys, np.full(len(keys), 0.45)))
    rows, keys, values = map(np.concatenate, zip(*parts, strict=True))
    return Grams(len(words.starts) - 1, rows, keys, values.astype(np.float32))


class Index:
    """TF-IDF vectors of some texts."""

    def __init__(self, grams: Grams) -> None:
        self.keys, counts = np.unique(grams.keys, return_counts=True)
        self.idf = np.log1p((grams.size + 1) / counts).astype(np.float32)
        self._unseen = np.log1p(grams.size + 1)
        self.texts = self.vectors(grams)
        self.postings = self.texts.T.tocsr()

    @cached_property
    def _shares(self) -> csr_array:
        return self.postings**2

    def columns(self, keys: Ints) -> Ints:
        """Each key's column, or -1."""
        if not len(self.keys):
            return np.full(len(keys), -1)
        columns = np.minimum(self.keys.searchsorted(keys), len(self.keys) - 1)
        return np.where(self.keys[columns] == keys, columns, -1)

    def vectors(self, grams: Grams) -> csr_array:
        """Vectors of length 1, less the n-grams that no text here has."""
        columns = self.columns(grams.keys)
        known = columns >= 0
        values = grams.values * np.float32(self._unseen)
        values[known] = grams.values[known] * self.idf[columns[known]]
        values /= np.sqrt(np.bincount(grams.rows, values**2))[grams.rows]
        shape = grams.size, len(self.keys)
        return csr_array((values[known], (grams.rows[known], columns[known])), shape)

    def within(self, queries: csr_array, count: int) -> csr_array:
        """The texts of which a query holds the largest share, however short they are."""
        return top_product(queries.sign(), self._shares, count)

    def search(self, queries: csr_array, counts: tuple[int, ...]) -> csr_array:
        """The nearest texts, so many in each round.

        A round looks for what the best texts of earlier rounds left out, so that each part of a
        compound diagnosis has candidates.
        """
        found = csr_array((queries.shape[0], self.texts.shape[0]), dtype=np.float32)
        for count in counts:
            nearest = top_product(queries, self.postings, count)
            found = found.maximum(nearest)
            best = top_product(nearest, None, 1)
            queries = queries - queries * ((best @ self.texts) > 0)
        return found


def top_product(
    left: csr_array, right: csr_array | None, count: int, *, maximum: bool = False
) -> csr_array:
    """The `count` largest values in each row of `left @ right`, or of `left` alone.

    With `maximum`, a value is the largest of its products, and not their sum.
    """
    if right is None:
        size = left.shape[1]
        parts = np.arange(size + 1), np.arange(size), np.ones(size, np.float32)
    else:
        size, parts = right.shape[1], _parts(right)
    starts, columns, values = _top_product(_parts(left), parts, size, count, maximum)
    found = csr_array((values, columns, starts), (left.shape[0], size))
    found.sort_indices()
    return found


def _parts(matrix: csr_array) -> tuple[Ints, Ints, Floats]:
    return (
        np.asarray(matrix.indptr, np.int64),
        np.asarray(matrix.indices, np.int64),
        np.asarray(matrix.data, np.float32),
    )


@kernel
def _top_product(
    left: tuple[Ints, Ints, Floats],
    right: tuple[Ints, Ints, Floats],
    size: int,
    count: int,
    maximum: bool,
) -> tuple[Ints, Ints, Floats]:
    (left_starts, inner, left_values), (right_starts, outer, right_values) = left, right
    starts = np.zeros(len(left_starts), np.int64)
    columns = np.zeros(len(left_starts) * count + 1, np.int64)
    values = np.zeros(len(columns), np.float32)
    totals, touched = np.zeros(size, np.float32), np.zeros(size + 1, np.int64)
    for row in range(len(left_starts) - 1):
        seen = 0
        for i in range(left_starts[row], left_starts[row + 1]):
            for j in range(right_starts[inner[i]], right_starts[inner[i] + 1]):
                column, value = outer[j], left_values[i] * right_values[j]
                touched[seen] = column
                seen += totals[column] == 0 and value > 0
                totals[column] = max(totals[column], value) if maximum else totals[column] + value
        first = end = starts[row]
        for column in touched[:seen]:
            value, totals[column] = totals[column], 0
            if end - first < count or value > values[end - 1]:  # an insertion sort
                end = min(end + 1, first + count)
                at = end - 1
                while at > first and values[at - 1] < value:
                    columns[at], values[at] = columns[at - 1], values[at - 1]
                    at -= 1
                columns[at], values[at] = column, value
        starts[row + 1] = end
    return starts, columns[: starts[-1]], values[: starts[-1]]


def values_at(matrix: csr_array, rows: Ints, columns: Ints) -> Floats:
    return matrix[rows, columns] if len(rows) else np.zeros(0, np.float32)


def best_of(keys: Ints, merits: Floats) -> Ints:
    """The index of each key's highest merit, in the order of the keys."""
    order = np.lexsort((-merits, keys))
    return order[np.diff(keys[order], prepend=-1) > 0]


def ranks_of(rows: Ints, merits: Floats) -> Ints:
    """Each merit's rank in its row, from 0. The rows are in order."""
    ranks = np.empty(len(rows), np.int64)
    ranks[np.lexsort((-merits, rows))] = np.arange(len(rows)) - rows.searchsorted(rows)
    return ranks

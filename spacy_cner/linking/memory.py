"""What past coding says of a mention: like mentions' answers, and what its n-grams went with."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.sparse import csr_array, diags_array

from spacy_cner.linking.catalogue import Candidates, Catalogue, Mentions
from spacy_cner.linking.codes import Pair
from spacy_cner.linking.likeness import cover
from spacy_cner.linking.search import Index, ranks_of, top_product, values_at
from spacy_cner.linking.words import Floats

NEIGHBOURS = (20, 6, 4)
RECALLED = 14  # candidates from each kind of evidence
KEPT = 36  # of all the candidates


def answers_of(pairs: Sequence[Pair], names: int) -> csr_array:
    """A row for each pair, with 1 under each of its answers."""
    starts = np.cumsum([0, *(len(pair.answers) for pair in pairs)])
    columns = np.array([name for pair in pairs for name in pair.answers], np.int64)
    return csr_array((np.ones(len(columns), np.float32), columns, starts), (len(pairs), names))


def _divided(matrix: csr_array, by: Floats) -> csr_array:
    return (diags_array((1 / np.maximum(by, 1e-6)).astype(np.float32)) @ matrix).tocsr()


def _shares(matrix: csr_array) -> csr_array:
    return _divided(matrix, matrix.sum(1))


class Memory:
    """`together` gives, for each name, the share of its mentions that had each other name too."""

    def __init__(self, catalogue: Catalogue, pairs: Sequence[Pair]) -> None:
        self._catalogue = catalogue
        grams = catalogue.read([pair.mention for pair in pairs]).grams
        self._index = Index(grams)
        self._answers = answers = answers_of(pairs, len(catalogue.concepts))
        self._counts = answers.sum(0)
        has_gram = self._index.postings.sign()
        seen = has_gram.sum(1) + 1
        self._names = top_product(_divided(has_gram, seen), answers, 40)
        centroids = (answers.T @ self._index.texts).tocsr()
        self._centroids = _divided(centroids, np.sqrt((centroids**2).sum(1))).T.tocsr()
        together = (answers.T @ answers - diags_array(self._counts)).tocsr()
        self.together = _divided(together, self._counts + 2)
        # The words that coders added to mentions, by the mentions' n-grams.
        table = catalogue.index
        said = ((answers @ table.texts[catalogue.first_form]).sign() * (table.keys > 0)).tocsr()
        added = said - said * table.vectors(grams).sign()
        self._added = top_product(_divided(has_gram, seen + 1), added, 20)
        # The answers again, as categories and as subcategories.
        self._levels = []
        for keys in catalogue.groups.T[:2]:
            groups = np.unique(keys, return_inverse=True)[1]
            members = csr_array((np.ones(len(keys), np.float32), groups, np.arange(len(keys) + 1)))
            self._levels.append((groups, (answers @ members).sign()))

    def recall(self, mentions: Mentions) -> tuple[Candidates, Floats]:
        """The candidates from the table and from memory, and what memory says of each."""
        catalogue = self._catalogue
        queries = self._index.vectors(mentions.grams)
        near = self._index.search(queries, NEIGHBOURS)
        votes = _shares(near**4)
        evidence = [
            top_product(near, self._answers, 30, maximum=True),
            top_product(queries.sign(), self._names, 60, maximum=True),
            top_product(_shares(queries**2), self._names, 60),
            top_product(queries, self._centroids, 60),
        ]
        added = top_product(queries.sign(), self._added, 40, maximum=True)
        recalled = sum(top_product(each, None, RECALLED) for each in evidence)
        found = catalogue.search(mentions, hints=top_product(added, None, 8), also=recalled)
        candidates = catalogue.compare(mentions, found)

        rows, names = candidates.rows, candidates.names
        evidence += [votes @ self._answers, _shares(near**16) @ self._answers]
        features: list[Any] = [values_at(each, rows, names) for each in evidence]
        best = near.max(1).toarray()[rows]
        features += [best, best - features[0], self._counts[names]]
        for groups, answers in self._levels:
            for each in (votes @ answers, top_product(near, answers, 30, maximum=True)):
                features.append(values_at(each, rows, groups[names]))
            features += [answers.sum(0)[groups[names]], np.bincount(groups)[groups[names]]]
        features += self._excuses(candidates, added)
        nearest, likeliest, _, central, *_ = features
        words = candidates.words
        lead = cover(words, candidates.characters, candidates.layers)[:, 2]
        excused = words.measure("missing") - features[-3]
        promise = np.minimum(lead, 0) - 3 * words.measure("share_missing") + 1.5 * excused
        promise += 2 * nearest + 4 * likeliest + 2 * central + 0.3 * np.log1p(self._counts[names])
        kept = np.flatnonzero(ranks_of(rows, promise) < KEPT)
        return candidates.take(kept), np.array([f[kept] for f in features], np.float32).T

    def _excuses(self, candidates: Candidates, added: csr_array) -> list[Any]:
        """How far coders added, to such mentions, the words of a name that this one lacks."""
        words, count = candidates.words, len(candidates.rows)
        pairs, units = words.missing()
        columns = self._catalogue.index.columns(words.names.units[units])
        chances = values_at(added, candidates.rows[pairs], columns)
        weights = words.names.weights[units]
        unexcused = (1 - chances, -np.log(chances + 0.01), chances < 0.03)
        return [np.bincount(pairs, weights * each, count) for each in unexcused]

"""Matching the units of a name with those of a mention, in any order, longest run first."""

from typing import NamedTuple

import numpy as np
from numba import njit

from spacy_cner.linking.words import Floats, Ints, Texts
from spacy_cner.network.kernels.compiling import kernel

MEASURES = (
    "matched",  # the weight of the mention's units that the name has
    "missing",  # the weight of the name's units that the mention lacks
    "share_matched",
    "share_missing",
    "worst_missing",
    "skipped",  # the mention's unmatched weight between its first and last matched units
    "nearby",  # its unmatched weight in the clauses that hold a match
    "jumps",  # neighbours in the name that are not so in the mention
    "turns",  # those of them that are in the other order
    "crossings",  # neighbours that only the mention has in different clauses
    "implied",  # units matched by a narrower word
    "negated",  # matches that follow an unmatched 非, 无, 不 or 未
    "first_missing",
    "last_missing",
    "before",  # the weight of the unit before the first match, in its clause
    "after",
    "position",
    "name_weight",
    "mention_weight",
)
_WIDTH = len(MEASURES)
_NEGATIONS = tuple(map(ord, "非无不未"))
# For what runs once a pair and allocates nothing: counting references to an alignment's many
# arrays would take longer than the work.
uncounted = njit(_nrt=False)  # type: ignore[call-overload]


class Alignment(NamedTuple):
    """Pair p is mention `rows[p]` and name `forms[p]`.

    From `starts[p]`, `places` gives each of the name's units its place in the mention, or -1.
    """

    mentions: Texts
    names: Texts
    rows: Ints
    forms: Ints
    starts: Ints
    places: Ints
    measures: Floats

    def take(self, pairs: Ints) -> Alignment:
        return self._replace(
            rows=self.rows[pairs],
            forms=self.forms[pairs],
            starts=self.starts[pairs],
            measures=self.measures[pairs],
        )

    def measure(self, name: str) -> Floats:
        return self.measures[:, MEASURES.index(name)]

    def lengths(self) -> Ints:
        """How many units each pair's name has."""
        return self.names.starts[self.forms + 1] - self.names.starts[self.forms]

    def missing(self) -> tuple[Ints, Ints]:
        """The pair of each unit that a mention lacks, and its index in `names`."""
        firsts, lengths = self.names.starts[self.forms], self.lengths()
        pairs = np.repeat(np.arange(len(lengths)), lengths)
        steps = np.arange(len(pairs)) - (lengths.cumsum() - lengths)[pairs]
        lacking = self.places[self.starts[pairs] + steps] < 0
        return pairs[lacking], (firsts[pairs] + steps)[lacking]

    def bounds(self) -> Ints:
        """Where each mention's pairs begin, and where the last one's end."""
        return self.rows.searchsorted(np.arange(len(self.mentions.starts)))


def align(mentions: Texts, names: Texts, rows: Ints, forms: Ints) -> Alignment:
    lengths = names.starts[forms + 1] - names.starts[forms]
    places = np.full(lengths.sum(), -1)
    measures = np.zeros((len(rows), _WIDTH), np.float32)
    found = Alignment(mentions, names, rows, forms, lengths.cumsum() - lengths, places, measures)
    _align(found, np.zeros(np.diff(mentions.starts).max(initial=0), np.float32))
    return found


@njit(inline="always")
def places_of(found: Alignment, pair: int) -> Ints:
    form, start = found.forms[pair], found.starts[pair]
    return found.places[start : start + found.names.starts[form + 1] - found.names.starts[form]]


@uncounted
def fill_credits(found: Alignment, pair: int, credits: Floats) -> None:
    """Say how far the name accounts for each written unit of the mention, from 0 to 1."""
    row = found.rows[pair]
    first = found.mentions.starts[row]
    for i in range(found.mentions.starts[row + 1] - first):
        credits[i] = 0
    for place in places_of(found, pair):
        if place >= 0:
            source = found.mentions.sources[first + place]
            share = 1 if source == place else found.mentions.weights[first + place]
            credits[source] = max(credits[source], share)


@uncounted
def _match(
    name: Ints, mention: Ints, sources: Ints, clauses: Ints, places: Ints, used: Floats
) -> None:
    for j in range(len(mention)):
        used[j] = 0
    anchor = -1
    while True:
        best, best_i, best_j, best_length = 0.0, 0, 0, 0
        for i in range(len(name)):
            if places[i] >= 0:
                continue
            for j in range(len(mention)):
                length = 0
                while (
                    i + length < len(name)
                    and j + length < len(mention)
                    and name[i + length] == mention[j + length]
                    and places[i + length] < 0
                    and not used[j + length]
                ):
                    length += 1
                if length:
                    # Of runs as long: one in the first run's clause, a written one, the nearest.
                    distance = abs(sources[j] - anchor) if anchor >= 0 else 0
                    merit = length - 0.3 * (sources[j] != j) - 0.001 * distance
                    merit -= 0.35 * (anchor >= 0 and clauses[j] != clauses[anchor])
                    if merit > best:
                        best, best_i, best_j, best_length = merit, i, j, length
        if not best_length:
            return
        for k in range(best_length):
            places[best_i + k], used[best_j + k] = best_j + k, 1
        if anchor < 0:
            anchor = sources[best_j]


@kernel
def _align(found: Alignment, credits: Floats) -> None:
    mentions, names = found.mentions, found.names
    for pair in range(len(found.rows)):
        a, b = mentions.starts[found.rows[pair]], mentions.starts[found.rows[pair] + 1]
        units, weights = mentions.units[a:b], mentions.weights[a:b]
        sources, clauses = mentions.sources[a:b], mentions.clauses[a:b]
        c, d = names.starts[found.forms[pair]], names.starts[found.forms[pair] + 1]
        places = places_of(found, pair)
        _match(names.units[c:d], units, sources, clauses, places, credits)
        fill_credits(found, pair, credits)

        name_weight = missing = worst = jumps = turns = crossings = implied = negated = 0.0
        first, last, previous, clause = b - a, -1, -1, -1
        for i in range(d - c):
            weight = names.weights[c + i]
            name_weight += weight
            if places[i] < 0:
                missing += weight
                worst = max(worst, weight)
                continue
            at = sources[places[i]]
            if weight < 0.5:
                continue
            implied += at != places[i]
            negated += at > 0 and units[at - 1] in _NEGATIONS and credits[at - 1] == 0
            if previous >= 0:
                between = 0.0
                for j in range(previous + 1, at):
                    between += weights[j]
                jumps += at < previous or between > 0.5
                turns += at < previous
                crossings += clauses[at] != clauses[previous] and clause == names.clauses[c + i]
            first, last, previous = min(first, at), max(last, at), at
            clause = names.clauses[c + i]

        mention_weight = matched = skipped = nearby = before = after = 0.0
        for j in range(b - a):
            if sources[j] != j:
                break
            mention_weight += weights[j]
            matched += weights[j] * credits[j]
            if last >= 0 and not credits[j] and clauses[first] <= clauses[j] <= clauses[last]:
                nearby += weights[j]
                skipped += weights[j] * (first < j < last)
                before += weights[j] * (j == first - 1)
                after += weights[j] * (j == last + 1)
        measures = (
            matched,
            missing,
            matched / max(mention_weight, 1e-6),
            missing / max(name_weight, 1e-6),
            worst,
            skipped,
            nearby,
            jumps,
            turns,
            crossings,
            implied,
            negated,
            1.0 * (d > c and places[0] < 0),
            1.0 * (d > c and places[-1] < 0),
            before,
            after,
            1.0 * first,
            name_weight,
            mention_weight,
        )
        for k in range(_WIDTH):
            found.measures[pair, k] = measures[k]

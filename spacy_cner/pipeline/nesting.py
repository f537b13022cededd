"""Telling a document's inner entities from the outermost."""

from collections.abc import Container, Iterable, Sequence
from itertools import pairwise

from spacy.tokens import Doc, Span

from spacy_cner.text.entity import NESTED_KEY

# A span's offsets in `doc.text`, and the id of its label.
type Labelled = tuple[int, int, int]


def labelled(spans: Iterable[Span]) -> list[Labelled]:
    return [(span.start_char, span.end_char, span.label) for span in spans]


def holders_of(group: Sequence[Labelled], ents: Container[Labelled], key: str) -> dict[int, int]:
    """For each inner span of a group, by its index, the index of the outermost that holds it.

    `ents` are those of `doc.ents`. In a group other than ours, only they hold others, since its
    longer spans may be clauses or sentences.
    """
    order = sorted(
        (start, -end, (start, end, label) not in ents, index)
        for index, (start, end, label) in enumerate(group)
    )
    holders, outer, reach = {}, 0, -1
    for _, end, is_not_ent, index in order:
        if -end <= reach:
            holders[index] = outer
        elif key == NESTED_KEY or not is_not_ent:
            outer, reach = index, -end
    return holders


def nested_ents(doc: Doc, key: str | None = None) -> list[tuple[Span, Span | None]]:
    """Return the entities, each with the outermost that holds it, or None if it is one itself.

    They are `doc.ents`, each followed by its inner ones from `doc.spans["cner"]`. Those of an
    entity that has since left `doc.ents` are left out. With `key`, they are that group.
    """
    ents, spans = doc.ents, list(doc.spans.get(key or NESTED_KEY, ()))
    if all(a.end <= b.start for a, b in pairwise(spans)):
        return [(span, None) for span in (spans if key else ents)]
    places, group = labelled(ents), labelled(spans)
    holders = holders_of(group, set(places), key or NESTED_KEY)
    if key:
        return [(s, spans[holders[i]] if i in holders else None) for i, s in enumerate(spans)]
    inner: dict[Labelled, dict[Labelled, Span]] = {}
    for index, outer in holders.items():
        if group[index] != group[outer]:
            inner.setdefault(group[outer], {})[group[index]] = spans[index]
    found: list[tuple[Span, Span | None]] = []
    for ent, place in zip(ents, places, strict=True):
        found.append((ent, None))
        if place in inner:
            found += [(span, ent) for span in inner[place].values()]
    return found

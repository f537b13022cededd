"""Splitting a host's tokens while keeping everything that the host wrote on them.

spaCy's retokenizer walks the whole document for each split, moves span groups, and leaves tags
and tensor rows wrong. So the document is rebuilt once, in place, from its attribute table.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from spacy import attrs
from spacy.tokens import Doc, Span, Token

Indices = NDArray[np.int64]

OUTSIDE, INSIDE, BEGIN = 2, 1, 3  # spaCy's values of ENT_IOB
PIECE_DEP = "dep"  # "unclassified dependent", in Universal Dependencies and spaCy's Chinese models

_TOKEN_STATE = (
    *(attrs.TAG, attrs.POS, attrs.MORPH, attrs.LEMMA, attrs.NORM, attrs.HEAD, attrs.DEP),
    *(attrs.ENT_IOB, attrs.ENT_TYPE, attrs.ENT_KB_ID, attrs.ENT_ID, attrs.SENT_START),
)
_DOC_STATE = (
    *("cats", "sentiment", "tensor", "user_data", "has_unknown_spaces", "noun_chunks_iterator"),
    *("user_hooks", "user_span_hooks", "user_token_hooks"),
)


def token_edges(doc: Doc) -> tuple[Indices, Indices]:
    """The character offsets at which each token starts and ends."""
    starts, lengths = doc.to_array([attrs.IDX, attrs.LENGTH]).view(np.int64).T
    return np.ascontiguousarray(starts), starts + lengths


def split_at(doc: Doc, cuts: Indices) -> None:
    """Split tokens at character offsets, each of which lies strictly inside a token.

    Every piece inherits its token's tag, entity, tensor row and extension values. The last piece
    takes the token's place in the parse, as Chinese compounds end in their head.
    """
    starts, _ = token_edges(doc)
    has_sentences = doc.has_annotation("SENT_START")
    new_starts = np.union1d(starts, cuts)
    # source[new index] is the old index; first[old index] is the new index of its first piece.
    source = np.searchsorted(starts, new_starts, side="right") - 1
    first = np.append(np.searchsorted(new_starts, starts), len(new_starts))
    is_first, is_last = np.diff(source, prepend=-1) > 0, np.diff(source, append=len(doc)) > 0
    is_piece = ~(is_first & is_last)

    column = dict(zip(_TOKEN_STATE, doc.to_array(list(_TOKEN_STATE))[source].T, strict=True))
    words, spaces = doc.to_array([attrs.ORTH, attrs.SPACY])[source].T
    offsets = (new_starts - starts[source]).tolist()
    spellings: list[Any] = words.tolist()
    for i in is_piece.nonzero()[0].tolist():
        end = None if is_last[i] else offsets[i + 1]
        spellings[i] = doc.vocab.strings[spellings[i]][offsets[i] : end]
    _replace_tokens(doc, spellings, (spaces.astype(bool) & is_last).tolist())

    column[attrs.NORM][is_piece] = 0
    has_lemma = is_piece & (column[attrs.LEMMA] != 0)
    column[attrs.LEMMA][has_lemma] = doc.to_array([attrs.ORTH])[has_lemma]
    in_entity = (column[attrs.ENT_IOB] == BEGIN) & (column[attrs.ENT_TYPE] != 0)
    column[attrs.ENT_IOB][in_entity & ~is_first] = INSIDE

    heads = column[attrs.HEAD].view(np.int64)
    parsed = column[attrs.DEP] != 0
    old_head = np.where(is_last, source + heads, source)
    heads[:] = np.where(parsed | (heads != 0), first[old_head + 1] - 1 - np.arange(len(doc)), 0)
    column[attrs.DEP][parsed & ~is_last] = doc.vocab.strings.add(PIECE_DEP)

    sent_starts = column.pop(attrs.SENT_START)
    marked = has_sentences & (sent_starts != 0)
    sent_starts.view(np.int64)[~is_first] = np.where(marked, -1, 0)[~is_first]
    used = [name for name in column if column[name].any() or name in (attrs.HEAD, attrs.DEP)]
    table: Any = np.stack([column[name] for name in used], axis=1)
    doc.from_array(used, table)
    # Last, because loading a parse derives sentence starts of its own.
    doc.from_array([attrs.SENT_START], sent_starts)

    if len(doc.tensor) == len(starts):
        doc.tensor = doc.tensor[source]  # type: ignore[assignment]
    for group in doc.spans.values():
        for i, span in enumerate(group):
            group[i] = _moved(span, doc, first)
    _update_user_data(doc, first, starts[source[~is_first]], new_starts[~is_first])


def _replace_tokens(doc: Doc, words: list[Any], spaces: list[bool]) -> None:
    """Give the same Doc object new, bare tokens."""
    state = {name: getattr(doc, name) for name in _DOC_STATE}
    groups, memory = dict(doc.spans), doc.mem
    Doc.__init__(doc, doc.vocab, words=words, spaces=spaces)
    # A Token that the caller still holds points into the old memory, which must outlive it.
    doc.mem.refs.append(memory)
    doc.spans.update(groups)
    for name, value in state.items():
        setattr(doc, name, value)


def _moved(value: Any, doc: Doc, first: Indices) -> Any:
    """The value, with each Span and Token of `doc` in it pointing at its text again."""
    if isinstance(value, Span) and value.doc is doc:
        start, end = first[value.start], first[value.end]
        return Span(doc, start, end, label=value.label, kb_id=value.kb_id, span_id=value.id)
    if isinstance(value, Token) and value.doc is doc:
        return doc[first[value.i]]
    if type(value) in (list, tuple):
        items = [_moved(item, doc, first) for item in value]
        if any(new is not old for new, old in zip(items, value, strict=True)):
            return type(value)(items)
    return value


def _update_user_data(doc: Doc, first: Indices, token_starts: Indices, cuts: Indices) -> None:
    """Extension values are keyed by character offsets, so only new pieces need new keys."""
    pieces: dict[int, list[int]] = {}
    for start, cut in zip(token_starts.tolist(), cuts.tolist(), strict=True):
        pieces.setdefault(start, []).append(cut)
    data: dict[Any, Any] = doc.user_data
    for key, value in list(data.items()):
        data[key] = value = _moved(value, doc, first)
        match key:
            case ("._.", name, start, None):
                data.update({("._.", name, cut, None): value for cut in pieces.get(start, ())})

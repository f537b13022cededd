"""Records as spaCy's DocBin, with one token a character. No other module knows its layout.

`DocBin.add` and `get_docs` scan the installed entry points several times a document, which is
most of their time on sentences, and `DocBin.to_bytes` needs every document at once. So this writes
and reads a DocBin's columns itself, and the tests compare the result with spaCy's own.

To write more than fits in memory, keep `pack_records(batch)` of each batch and call `join_parts`.
"""

import struct
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, chain, compress, count, pairwise
from pathlib import Path
from typing import Any

import numpy as np
from spacy.attrs import ENT_IOB, ENT_KB_ID, ENT_TYPE, ORTH, POS, TAG
from spacy.parts_of_speech import NAMES as POS_NAMES
from spacy.strings import StringStore
from spacy.tokens import DocBin
from srsly import msgpack

from spacy_cner.corpus.record import Record
from spacy_cner.corpus.source import CorpusFile
from spacy_cner.corpus.tally import Tally
from spacy_cner.errors import CnerError
from spacy_cner.io.atomic import replacing
from spacy_cner.io.decoding import read_bytes
from spacy_cner.io.paths import readable
from spacy_cner.text.entity import NESTED_KEY, Entity, Offsets
from spacy_cner.text.normalise import code_points

FORMAT = 1
SPANS_KEY = "entities"
GROUP_KEY = "cner_group"
ID_KEY = "cner_id"
FORMAT_KEY = "cner_format"
FRAGMENTS_KEY = "cner_fragments"
# Where spaCy's span categoriser and our recogniser keep nested entities.
NESTED_KEYS = ("sc", NESTED_KEY)
# At up to 41 bytes a character, and with room for spans, this many can be read back.
MAX_CHARACTERS = 30_000_000
_MAX_UNPACKED = 2**31 - 1
_INSIDE, _OUTSIDE, _BEGIN = 1, 2, 3
# As `SpanGroup.to_bytes` packs it: id, kb_id, label, first and end token, first and end character.
_SPAN = struct.Struct(">QQQllll")
# spaCy keeps `span._.name` in `doc.user_data` under (_EXTENSION, name, start, end).
_EXTENSION = "._."
_BY_LABEL = ("assertion", "section", "details", "codes")
_ALWAYS = (ORTH, ENT_IOB, ENT_TYPE)

type _Columns = dict[str, Any]


class _StringIds(dict[str, int]):
    """spaCy's id of each string that has been asked for."""

    def __init__(self) -> None:
        self.store = StringStore()

    def __missing__(self, string: str) -> int:
        self[string] = self.store.add(string)
        return self[string]


def _token_columns(records: Sequence[Record], attrs: list[int], ids: _StringIds) -> bytes:
    text = "".join([record.text for record in records])
    array = np.zeros((len(text), len(attrs)), dtype=np.uint64)
    orth, iob, kind = (array[:, attrs.index(attr)] for attr in _ALWAYS)
    table = np.bincount(points := code_points(text)).astype(np.uint64)
    used = np.flatnonzero(table)
    table[used] = np.array([ids[chr(point)] for point in used.tolist()], np.uint64)
    orth[:] = table[points]
    iob[:] = _OUTSIDE
    offset, starts = 0, []
    for record in records:
        for start, end, label, _, _, code, _ in record.flat:
            starts.append(offset + start)
            kind[offset + start : offset + end] = ids[label]
            if code:
                array[offset + start : offset + end, attrs.index(ENT_KB_ID)] = ids[code]
        if pos := record.parts_of_speech:
            array[offset : offset + len(pos), attrs.index(TAG)] = [ids[tag] for tag in pos]
        offset += len(record.text)
    iob[kind != 0] = _INSIDE
    iob[starts] = _BEGIN
    return array.tobytes()


def _user_data(record: Record) -> dict[Any, Any]:
    data: dict[Any, Any] = {FORMAT_KEY: FORMAT, ID_KEY: record.id, GROUP_KEY: record.group}
    if fragments := [(i, e.fragments) for i, e in enumerate(record.entities) if e.fragments]:
        data[FRAGMENTS_KEY] = fragments
    spans = chain(*record.spans.values(), record.entities) if record.spans else record.entities
    for start, end, label, confidence, _, _, attributes in spans:
        if confidence is not None:
            # `span._.confidence` is kept by label, and `Doc.to_json` looks for the plain name.
            data[_EXTENSION, f"confidence:{label}", start, end] = confidence
            data[_EXTENSION, "confidence", start, end] = confidence
        for name, value in attributes:
            if value is not None:
                data[_EXTENSION, name, start, end] = value
    _keep_apart(record.entities, data)
    return data


def _keep_apart(entities: Sequence[Entity], data: dict[Any, Any]) -> None:
    """Where entities share their offsets, store by label the attributes that ours read that way."""
    for first, second in pairwise(entities):
        if first.start == second.start and first.end == second.end:
            for entity in (first, second):
                own, place = dict(entity.attributes), entity[:2]
                for name in _BY_LABEL:
                    if (_EXTENSION, name, *place) in data:
                        data[_EXTENSION, f"{name}:{entity.label}", *place] = own.get(name)


def _packer() -> Any:
    return msgpack.Packer(use_bin_type=True, default=lambda number: number.item())  # NumPy's


def _span_groups(record: Record) -> dict[str, Iterable[Entity]]:
    groups: dict[str, Iterable[Entity]] = {**record.spans, SPANS_KEY: record.entities}
    # A flat record has no such group, so that a correction of doc.ents is all that it needs.
    if NESTED_KEY in groups or len(record.nested) > len(record.flat):
        groups[NESTED_KEY] = record.nested
    return groups


def _columns(records: Sequence[Record]) -> _Columns:
    ids, pack = _StringIds(), _packer().pack
    needed = {
        TAG: any(record.parts_of_speech for record in records),
        ENT_KB_ID: any(entity.kb_id for record in records for entity in record.entities),
    }
    attrs = DocBin(attrs=[*_ALWAYS, *filter(needed.get, needed)]).attrs

    def group(key: str, spans: Iterable[Entity]) -> bytes:
        rows = [_SPAN.pack(0, ids[code], ids[k], a, b, a, b) for a, b, k, _, _, code, _ in spans]
        return pack({"name": key, "attrs": {}, "spans": rows})

    groups = map(_span_groups, records)
    return {
        "attrs": attrs,
        "lengths": [len(record.text) for record in records],
        "tokens": _token_columns(records, attrs, ids),
        "span_groups": [pack({group(key, own[key]): [key] for key in own}) for own in groups],
        "user_data": [pack(_user_data(record)) for record in records],
        "cats": [dict(record.cats) for record in records],
        "strings": list(ids),
    }


def _tokens_with(attrs: list[int], part: _Columns) -> bytes:
    """A part's tokens, with zeros in the columns that only other parts have."""
    if list(part["attrs"]) == attrs:
        return part["tokens"]
    array = np.zeros((sum(part["lengths"]), len(attrs)), np.uint64)
    own = np.frombuffer(part["tokens"], np.uint64).reshape(-1, len(part["attrs"]))
    array[:, [attrs.index(attr) for attr in part["attrs"]]] = own
    return array.tobytes()


def _pieces(parts: Callable[[], Iterable[_Columns]]) -> Iterator[bytes]:
    """The one msgpack map that a DocBin's file holds, a column at a time."""

    def binary(key: str, size: int) -> bytes:
        return pack(key) + b"\xc6" + size.to_bytes(4, "big")

    sizes, strings, attrs = [], set(), set(_ALWAYS)
    for part in parts():
        sizes.append(np.array(part["lengths"], np.int32))
        strings.update(part["strings"])
        attrs.update(part["attrs"])
    model, packer = DocBin(attrs=attrs), _packer()
    pack, docs, tokens = packer.pack, sum(map(len, sizes)), sum(int(s.sum()) for s in sizes)
    small = {"version": model.version, "attrs": model.attrs, "strings": sorted(strings)}

    yield packer.pack_map_header(len(small) + 7)
    yield from (pack(key) + pack(value) for key, value in small.items())
    yield pack("flags") + packer.pack_array_header(docs)
    yield from (pack({"has_unknown_spaces": False}) * len(lengths) for lengths in sizes)
    yield binary("lengths", 4 * docs)
    yield from (lengths.tobytes() for lengths in sizes)
    yield binary("spaces", tokens)
    yield from (bytes(int(lengths.sum())) for lengths in sizes)
    yield binary("tokens", 8 * len(model.attrs) * tokens)
    yield from (_tokens_with(model.attrs, part) for part in parts())
    for key in ("cats", "span_groups", "user_data"):
        yield pack(key) + packer.pack_array_header(docs)
        yield from (b"".join(map(pack, part[key])) for part in parts())


def _write(parts: Callable[[], Iterable[_Columns]], path: Path) -> None:
    compressor = zlib.compressobj(1)
    with path.open("wb") as file:
        file.writelines(map(compressor.compress, _pieces(parts)))
        file.write(compressor.flush())


def _unpacker() -> Callable[[bytes | None], Any]:
    unpacker = msgpack.Unpacker(raw=False, use_list=False, max_buffer_size=_MAX_UNPACKED)

    def unpack(data: bytes | None) -> Any:
        if not data:
            return {}
        unpacker.feed(data)
        return unpacker.unpack()

    return unpack


def pack_records(records: Sequence[Record]) -> bytes:
    """One part of a DocBin, for `join_parts`. The same records give the same bytes."""
    return _packer().pack(_columns(records))


def join_parts(parts: Callable[[], Iterable[bytes]], path: Path) -> None:
    """Write the parts straight to `path` as one DocBin. `parts` is called several times."""
    _write(lambda: map(_unpacker(), parts()), path)


def write_docbin(records: Iterable[Record], path: Path, *, overwrite: bool = True) -> None:
    """Write whole or not at all.

    `doc.spans["entities"]` gets every entity, and `doc.ents` the outermost. Where some lie inside
    those, `doc.spans["cner"]` gets the outermost and the inner ones, which training reads.
    """
    records = list(records)
    if sum(len(record.text) for record in records) > MAX_CHARACTERS:
        raise CnerError(f"{path}: a DocBin holds at most {MAX_CHARACTERS:,} characters.")
    columns = _columns(records)
    with replacing(Path(path), overwrite=overwrite) as draft:
        _write(lambda: [columns], draft)


def _attributes_of(label: str, stored: dict[str, Any]) -> tuple[tuple[str, Any], ...]:
    pairs = []
    for name, value in stored.items():
        plain, colon, _ = name.partition(":")
        if plain not in _BY_LABEL:
            if plain != "confidence":
                pairs.append((name, value))
        elif not colon and f"{name}:{label}" not in stored:
            pairs.append((name, value))
        elif name == f"{plain}:{label}" and value is not None:
            pairs.append((plain, value))
    return tuple(pairs)


def _with_attributes(spans: list[Entity], stored: dict[Offsets, dict[str, Any]]) -> list[Entity]:
    """Spans with what `doc.user_data` keeps for their offsets."""
    for index, span in enumerate(spans if stored else ()):
        if values := stored.get(span[:2]):
            pairs = _attributes_of(span.label, values)
            by_label = any(name.startswith("confidence:") for name in values)
            confidence = values.get(f"confidence:{span.label}" if by_label else "confidence")
            confidence = confidence if isinstance(confidence, float) else None
            spans[index] = span._replace(confidence=confidence, attributes=pairs)
    return spans


class _Reader:
    """Reads any DocBin, whatever its tokens."""

    def __init__(self, data: bytes, tally: Tally) -> None:
        if len(zlib.decompressobj().decompress(data, _MAX_UNPACKED + 1)) > _MAX_UNPACKED:
            raise CnerError("it unpacks to over 2 GB; split it into files")
        self.docbin, self.tally, self.unpack = DocBin().from_bytes(data), tally, _unpacker()
        ids = _StringIds()
        self.strings = {ids[string]: string for string in self.docbin.strings} | {0: ""}

    def _tokens(self, index: int) -> tuple[str, list[Entity], tuple[str, ...]]:
        """A document's text, `doc.ents` and parts of speech."""
        columns = dict(zip(self.docbin.attrs, self.docbin.tokens[index].T.tolist(), strict=True))
        bare = words = list(map(self.strings.__getitem__, columns[ORTH]))
        if any(spaces := self.docbin.spaces[index].ravel().tolist()):
            words = [word + " " * space for word, space in zip(bare, spaces, strict=True)]
        none = [0] * len(words)
        iobs, kinds, codes = (columns.get(attr, none) for attr in (ENT_IOB, ENT_TYPE, ENT_KB_ID))
        self.tally.remark("Tokens with no entity annotation, read as outside", iobs.count(0))
        starts = [0, *accumulate(map(len, words))]
        ends: dict[int, int] = {}  # by each entity's first token
        for i in compress(count(), kinds):
            if iobs[i] in (_BEGIN, _INSIDE):
                ends[i if iobs[i] == _BEGIN else next(reversed(ends))] = starts[i] + len(bare[i])
        ents = [
            Entity(starts[i], end, self.strings[kinds[i]], None, (), self.strings[codes[i]])
            for i, end in ends.items()
        ]
        tags = next((columns[attr] for attr in (TAG, POS) if any(columns.get(attr, ()))), ())
        pairs = zip(tags, words, strict=False)
        pos = (self.strings.get(tag) or POS_NAMES[tag] for tag, word in pairs for _ in word)
        return "".join(words), ents, tuple(pos)

    def _groups(self, index: int) -> dict[str, list[Entity]]:
        packed, groups = self.unpack(self.docbin.span_groups[index]), {}
        for data in packed:
            group = self.unpack(data)
            # Before spaCy 3.3.1 the groups were a list, each under its own name.
            for key in packed[data] if isinstance(packed, dict) else [group["name"]]:
                groups[key] = [
                    Entity(start, end, self.strings[label], None, (), self.strings.get(code, ""))
                    for _, code, label, _, _, start, end in map(_SPAN.unpack, group["spans"])
                ]
        return groups

    def _record(self, index: int, place: str) -> tuple[Record, bool]:
        """A document's record, and whether this project wrote it."""
        data = self.unpack(self.docbin.user_data[index])
        if data.get(FORMAT_KEY, FORMAT) > FORMAT:
            raise CnerError("it was written by a newer spacy-cner; upgrade to read it")
        stored: dict[Offsets, dict[str, Any]] = {}
        for key, value in data.items():
            # A token's attribute has no end, and a document's neither end nor start.
            if type(key) is tuple and len(key) == 4 and key[0] == _EXTENSION and None not in key:
                stored.setdefault(key[2:], {})[key[1]] = value
        text, ents, pos = self._tokens(index)
        groups = {key: _with_attributes(own, stored) for key, own in self._groups(index).items()}
        spans, ours = groups.pop(SPANS_KEY, []), GROUP_KEY in data
        if ours:
            groups.pop(NESTED_KEY, None)
        for number, fragments in data.get(FRAGMENTS_KEY, ()):
            spans[number] = spans[number]._replace(fragments=fragments)
        record = Record(
            str(data.get(ID_KEY, place)),
            text,
            str(data.get(GROUP_KEY, "")),
            tuple(spans),
            pos,
            {key: tuple(own) for key, own in groups.items()},
            {name: float(value) for name, value in self.docbin.cats[index].items()},
            place,
        )
        if [(*e[:3], e.kb_id) for e in record.flat] == [(*e[:3], e.kb_id) for e in ents]:
            return record, ours
        if ours:
            # Someone has corrected or predicted doc.ents since, and the spans are the old answers.
            self.tally.remark("Records whose doc.ents were changed, read from doc.ents alone")
        entities = _union([] if ours else spans, _with_attributes(ents, stored))
        return replace(record, entities=entities), ours

    def records(self, name: str) -> list[Record]:
        found = [self._record(index, f"{name}:{index + 1}") for index in range(len(self.docbin))]
        foreign = [record for record, ours in found if not ours]
        # A group that holds all of doc.ents is their nested form. Any other is another task's.
        for key in NESTED_KEYS:
            pairs = [(record.entities, record.spans.get(key, ())) for record in foreign]
            if any(own for _, own in pairs) and all(len(_union(*p)) <= len(p[1]) for p in pairs):
                return [
                    r if ours else replace(r, entities=_union(r.spans.get(key, ()), r.entities))
                    for r, ours in found
                ]
        return [record for record, _ in found]


def _union(*groups: Iterable[Entity]) -> tuple[Entity, ...]:
    return tuple({entity[:3]: entity for entity in chain(*groups)}.values())


def recognises(source: CorpusFile) -> bool:
    if source.path.suffix.lower() == ".spacy":
        return True
    with source.path.open("rb") as file:
        return file.read(2) == b"x\x9c"


def read(source: CorpusFile) -> list[Record]:
    data = read_bytes(source.path)
    try:
        return _Reader(data, source.tally).records(source.name)
    except CnerError as cause:
        raise CnerError(f"{source.shown}: {cause}.") from None
    except Exception:
        # spaCy, msgpack, numpy and zlib each have their own errors for damaged input.
        raise CnerError(f"{source.shown}: not a spaCy DocBin, or a damaged one.") from None


def read_docbin(path: Path) -> list[Record]:
    path = Path(path)
    return read(CorpusFile(path, readable(path.name), None, Tally()))

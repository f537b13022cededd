"""Records as spaCy's DocBin, with one token a character.

`DocBin.add` and `get_docs` scan the installed entry points several times a document, which is
most of their time on sentences. So this writes and reads a DocBin's columns itself, and the
tests hold the result to spaCy's own.
"""

import struct
import zlib
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from spacy.attrs import ENT_IOB, ENT_TYPE, ORTH, POS, TAG
from spacy.parts_of_speech import NAMES as POS_NAMES
from spacy.strings import StringStore
from spacy.tokens import DocBin
from srsly import msgpack

from spacy_cner.corpus.record import Record
from spacy_cner.corpus.source import Source
from spacy_cner.corpus.tally import Tally
from spacy_cner.errors import CnerError
from spacy_cner.io.atomic import replacing
from spacy_cner.io.decoding import MAX_FILE_BYTES, read_bytes
from spacy_cner.text.entity import Entity

FORMAT = 1
SPANS_KEY = "entities"
GROUP_KEY = "cner_group"
ID_KEY = "cner_id"
FORMAT_KEY = "cner_format"
FRAGMENTS_KEY = "cner_fragments"
# At 25 bytes a character, and with room for spans, this many can be read back.
MAX_CHARACTERS = 30_000_000
_INSIDE, _OUTSIDE, _BEGIN = 1, 2, 3
# As `SpanGroup.to_bytes` packs it: id, kb_id, label, first and end token, first and end character.
SPAN = struct.Struct(">QQQllll")


class StringIds(dict[str, int]):
    """spaCy's id of each string that has been asked for."""

    def __init__(self) -> None:
        self.store = StringStore()

    def __missing__(self, string: str) -> int:
        self[string] = self.store.add(string)
        return self[string]


def token_columns(records: Sequence[Record], attrs: list[int], ids: StringIds) -> bytes:
    text = "".join([record.text for record in records])
    array = np.zeros((len(text), len(attrs)), dtype=np.uint64)
    orth, iob, kind = (array[:, attrs.index(attr)] for attr in (ORTH, ENT_IOB, ENT_TYPE))
    orth[:] = np.fromiter(map(ids.__getitem__, text), np.uint64, len(text))
    iob[:] = _OUTSIDE
    offset, starts = 0, []
    for record in records:
        for start, end, label, *_ in record.flat:
            starts.append(offset + start)
            kind[offset + start : offset + end] = ids[label]
        if pos := record.parts_of_speech:
            array[offset : offset + len(pos), attrs.index(TAG)] = [ids[tag] for tag in pos]
        offset += len(record.text)
    iob[kind != 0] = _INSIDE
    iob[starts] = _BEGIN
    return array.tobytes()


def user_data_of(record: Record) -> dict[str, Any]:
    data: dict[str, Any] = {FORMAT_KEY: FORMAT, ID_KEY: record.id, GROUP_KEY: record.group}
    if fragments := [(i, e.fragments) for i, e in enumerate(record.entities) if e.fragments]:
        data[FRAGMENTS_KEY] = fragments
    return data


def write_docbin(records: Iterable[Record], path: Path) -> None:
    """`doc.ents` gets the longest entities, and `doc.spans["entities"]` all of them."""
    records = list(records)
    lengths = [len(record.text) for record in records]
    if sum(lengths) > MAX_CHARACTERS:
        raise CnerError(f"{path}: a DocBin holds at most {MAX_CHARACTERS:,} characters.")
    tagged = any(record.parts_of_speech for record in records)
    model = DocBin(attrs=[ORTH, ENT_IOB, ENT_TYPE] + [TAG] * tagged)
    ids, pack = StringIds(), msgpack.Packer(use_bin_type=True).pack
    groups = []
    for record in records:
        spans = [SPAN.pack(0, 0, ids[label], a, b, a, b) for a, b, label, *_ in record.entities]
        groups.append(pack({pack({"name": SPANS_KEY, "attrs": {}, "spans": spans}): [SPANS_KEY]}))
    columns = {
        "version": model.version,
        "attrs": model.attrs,
        "tokens": token_columns(records, model.attrs, ids),
        "spaces": bytes(sum(lengths)),
        "lengths": np.array(lengths, dtype=np.int32).tobytes(),
        "strings": sorted(ids),
        "cats": [{}] * len(records),
        "flags": [{"has_unknown_spaces": False}] * len(records),
        "span_groups": groups,
        "user_data": [pack(user_data_of(record)) for record in records],
    }
    with replacing(Path(path)) as draft:
        draft.write_bytes(zlib.compress(pack(columns), level=1))


class _Reader:
    """Any DocBin, whatever its tokens."""

    def __init__(self, data: bytes, tally: Tally) -> None:
        if len(zlib.decompressobj().decompress(data, MAX_FILE_BYTES + 1)) > MAX_FILE_BYTES:
            raise CnerError(f"it unpacks to over {MAX_FILE_BYTES >> 20:,} MB; split it into files")
        self.docbin, self.tally = DocBin().from_bytes(data), tally
        ids = StringIds()
        self.strings = {ids[string]: string for string in self.docbin.strings}
        self.unpacker = msgpack.Unpacker(raw=False, use_list=False, max_buffer_size=MAX_FILE_BYTES)

    def _unpack(self, data: bytes | None) -> Any:
        if not data:
            return {}
        self.unpacker.feed(data)
        return self.unpacker.unpack()

    def _tokens(self, index: int) -> tuple[str, list[Entity], tuple[str, ...]]:
        columns = dict(zip(self.docbin.attrs, self.docbin.tokens[index].T.tolist(), strict=True))
        words = [self.strings[orth] for orth in columns[ORTH]]
        spaces = self.docbin.spaces[index].ravel().tolist()
        iobs, kinds = (columns.get(attr, [0] * len(words)) for attr in (ENT_IOB, ENT_TYPE))
        self.tally.remark("Tokens with no entity annotation, read as outside", iobs.count(0))
        ents: list[Entity] = []
        start = 0
        for word, space, iob, kind in zip(words, spaces, iobs, kinds, strict=True):
            if kind and iob in (_BEGIN, _INSIDE):
                first = ents.pop().start if iob == _INSIDE else start
                ents.append(Entity(first, start + len(word), self.strings[kind]))
            start += len(word) + space
        if any(spaces):
            words = [word + " " * space for word, space in zip(words, spaces, strict=True)]
        tags = next((columns[attr] for attr in (TAG, POS) if any(columns.get(attr, ()))), ())
        pairs = zip(tags, words, strict=False)
        pos = (self.strings.get(tag) or POS_NAMES[tag] for tag, word in pairs for _ in word)
        return "".join(words), ents, tuple(pos)

    def _spans(self, index: int, fragments: dict[int, Any]) -> tuple[Entity, ...]:
        """The spans under our key, or else under that of spaCy's span categoriser."""
        packed, groups = self._unpack(self.docbin.span_groups[index]), {}
        for data in packed:
            group = self._unpack(data)
            # Before spaCy 3.3.1 the groups were a list, each under its own name.
            keys = packed[data] if isinstance(packed, dict) else [group["name"]]
            groups.update(dict.fromkeys(keys, group["spans"]))
        spans = groups.pop(SPANS_KEY if SPANS_KEY in groups else "sc", ())
        others = sum(map(len, groups.values()))
        self.tally.remark("Spans under other keys of doc.spans, left out", others)
        return tuple(
            Entity(start, end, self.strings[label], fragments=fragments.get(number, ()))
            for number, (_, _, label, _, _, start, end) in enumerate(map(SPAN.unpack, spans))
        )

    def record(self, index: int, name: str) -> Record:
        data = self._unpack(self.docbin.user_data[index])
        if data.get(FORMAT_KEY, FORMAT) > FORMAT:
            raise CnerError("it was written by a newer spacy-cner; upgrade to read it")
        name, group = str(data.get(ID_KEY, name)), str(data.get(GROUP_KEY, name))
        text, ents, pos = self._tokens(index)
        spans = self._spans(index, dict(data.get(FRAGMENTS_KEY, ())))
        record = Record(name, text, group, spans, pos)
        if [e[:3] for e in record.flat] == [e[:3] for e in ents]:
            return record
        if GROUP_KEY not in data:
            return Record(name, text, group, tuple({*spans, *ents}), pos)
        # Someone has corrected or predicted doc.ents since, and the spans are the old answers.
        self.tally.remark("Records whose doc.ents were changed, read from doc.ents alone")
        return Record(name, text, group, tuple(ents), pos)


def recognises(source: Source) -> bool:
    if source.path.suffix.lower() == ".spacy":
        return True
    with source.path.open("rb") as file:
        return file.read(2) == b"x\x9c"


def read(source: Source) -> Iterator[Record]:
    data = read_bytes(source.path)
    try:
        reader = _Reader(data, source.tally)
        for index in range(len(reader.docbin)):
            yield reader.record(index, f"{source.name}:{index + 1}")
    except CnerError as cause:
        raise CnerError(f"{source.path}: {cause}.") from None
    except Exception:
        # spaCy, msgpack, numpy and zlib each have their own errors for damaged input.
        raise CnerError(f"{source.path}: not a spaCy DocBin, or a damaged one.") from None


def read_docbin(path: Path) -> list[Record]:
    path = Path(path)
    return list(read(Source(path, path.name, None, Tally())))

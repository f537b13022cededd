"""A DocBin with one token a character, written without holding it in memory.

`DocBin.to_bytes` needs every document at once. Its file is one compressed msgpack map with a
column a key, so this writes the same map a column at a time.
"""

import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import srsly
from spacy.attrs import ENT_IOB, ENT_TYPE, ORTH
from spacy.strings import StringStore
from spacy.tokens import DocBin
from srsly.msgpack import Packer

from ...corpus.docbin import FORMAT, FORMAT_KEY, ID_KEY
from ...pipeline.splitting import BEGIN, INSIDE, OUTSIDE
from ..entities import EXTENSIONS, Annotated
from .documents import Parts

# The tokens are one msgpack value, 24 bytes a character, which this keeps under 2 GB.
MAX_CHARACTERS = 80_000_000
_EMPTY = DocBin(attrs=[ORTH, ENT_IOB, ENT_TYPE])


def _tokens(notes: list[Annotated]) -> tuple[np.ndarray, list[str]]:
    """What `Doc.to_array` would give for the whole batch, and the strings that it refers to."""
    codes = np.frombuffer("".join(note.text for note in notes).encode("utf-32-le"), "<u4")
    distinct, inverse = np.unique(codes, return_inverse=True)
    characters = list(map(chr, distinct.tolist()))
    labels = sorted({ent.label for note in notes for ent in note.ents})
    store = StringStore()
    ids = {string: store.add(string) for string in characters + labels}
    tokens = np.zeros((len(codes), len(_EMPTY.attrs)), "uint64")
    orth, iob, kind = (tokens[:, _EMPTY.attrs.index(name)] for name in (ORTH, ENT_IOB, ENT_TYPE))
    orth[:] = np.array([ids[character] for character in characters], "uint64")[inverse]
    iob[:] = OUTSIDE
    offset = 0
    for note in notes:
        for ent in note.ents:
            start, end = offset + ent.start, offset + ent.end
            iob[start:end], kind[start:end] = INSIDE, ids[ent.label]
            iob[start] = BEGIN
        offset += len(note.text)
    return tokens, list(ids)


def _user_data(note: Annotated) -> dict[Any, Any]:
    # Span attributes are keyed by character offsets, so they hold whatever the pipeline's tokens.
    return {FORMAT_KEY: FORMAT, ID_KEY: note.id} | {
        key: value
        for key, value in note.user_data.items()
        if isinstance(key, tuple) and key[0] == "._." and key[1].split(":")[0] in EXTENSIONS
    }


def render(notes: list[Annotated]) -> bytes:
    tokens, strings = _tokens(notes)
    pack = Packer(use_bin_type=True, default=float).pack
    return pack(
        {
            "tokens": tokens.tobytes(),
            "strings": strings,
            "lengths": [len(note.text) for note in notes],
            "user_data": [pack(_user_data(note)) for note in notes],
        }
    )


def _pieces(parts: Parts) -> Iterator[bytes]:
    def column(name: str) -> Iterator[Any]:
        return (srsly.msgpack_loads(part)[name] for part in parts())

    def binary_header(size: int) -> bytes:
        return b"\xc6" + size.to_bytes(4, "big")

    counts, characters = [], 0
    strings: set[str] = set()
    for part in map(srsly.msgpack_loads, parts()):
        counts.append(len(part["lengths"]))
        characters += sum(part["lengths"])
        strings.update(part["strings"])
    packer, docs = Packer(use_bin_type=True), sum(counts)
    pack = packer.pack
    small = {"version": _EMPTY.version, "attrs": _EMPTY.attrs, "strings": sorted(strings)}
    alike = {"cats": {}, "flags": {"has_unknown_spaces": False}, "span_groups": b""}

    yield packer.pack_map_header(len(small) + len(alike) + 4)
    yield from (pack(key) + pack(value) for key, value in small.items())
    for key, value in alike.items():
        yield pack(key) + packer.pack_array_header(docs)
        yield from (pack(value) * count for count in counts)
    yield pack("lengths") + binary_header(4 * docs)
    yield from (np.array(lengths, "int32").tobytes() for lengths in column("lengths"))
    yield pack("spaces") + binary_header(characters)
    yield from (bytes(sum(lengths)) for lengths in column("lengths"))
    yield pack("tokens") + binary_header(8 * len(_EMPTY.attrs) * characters)
    yield from column("tokens")
    yield pack("user_data") + packer.pack_array_header(docs)
    yield from (b"".join(map(pack, entries)) for entries in column("user_data"))


def join(parts: Parts, path: Path) -> None:
    compressor = zlib.compressobj(1)
    with path.open("wb") as file:
        file.writelines(map(compressor.compress, _pieces(parts)))
        file.write(compressor.flush())

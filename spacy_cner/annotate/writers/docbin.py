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
from spacy.tokens import Doc, DocBin, Span
from spacy.vocab import Vocab
from srsly.msgpack import Packer

from ...corpus.docbin import FORMAT, FORMAT_KEY, ID_KEY
from ...pipeline.tokenizer import CharTokenizer
from ..entities import Annotated
from .documents import Parts

# The tokens are one msgpack value, 24 bytes a character, which this keeps under 2 GB.
MAX_CHARACTERS = 80_000_000
_EMPTY = DocBin(attrs=[ORTH, ENT_IOB, ENT_TYPE])
_EXTENSIONS = ("confidence", "assertion", "section")


def _doc(note: Annotated, tokenizer: CharTokenizer) -> Doc:
    doc = tokenizer(note.text)
    doc.user_data.update({FORMAT_KEY: FORMAT, ID_KEY: note.id})
    spans = [Span(doc, ent.start, ent.end, ent.label) for ent in note.ents]
    doc.set_ents(spans)
    for span, ent in zip(spans, note.ents, strict=True):
        extensions = span._
        for name in _EXTENSIONS:
            if (value := getattr(ent, name)) is not None:
                extensions.set(name, value)
    return doc


def render(notes: list[Annotated]) -> bytes:
    tokenizer = CharTokenizer(Vocab())
    tokens, user_data = [], []
    strings: set[str] = set()
    for note in notes:
        doc = _doc(note, tokenizer)
        tokens.append(doc.to_array(_EMPTY.attrs).tobytes())
        user_data.append(srsly.msgpack_dumps(doc.user_data))
        strings.update(note.text, (ent.label for ent in note.ents))
    return srsly.msgpack_dumps(
        {
            "lengths": [len(note.text) for note in notes],
            "strings": sorted(strings),
            "tokens": b"".join(tokens),
            "user_data": user_data,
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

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
from spacy.tokens import DocBin
from srsly.msgpack import Packer

from spacy_cner.annotate.entities import EXTENSIONS, Annotated
from spacy_cner.annotate.writers.documents import Parts
from spacy_cner.corpus import docbin as corpus
from spacy_cner.corpus.record import Record
from spacy_cner.text.entity import Entity

# The tokens are one msgpack value, 24 bytes a character, which this keeps under 2 GB.
MAX_CHARACTERS = 80_000_000
_EMPTY = DocBin(attrs=[ORTH, ENT_IOB, ENT_TYPE])


def _attributes(note: Annotated) -> dict[Any, Any]:
    # Span attributes are keyed by character offsets, so they hold whatever the pipeline's tokens.
    return {
        key: value
        for key, value in note.user_data.items()
        if isinstance(key, tuple) and key[0] == "._." and key[1].split(":")[0] in EXTENSIONS
    }


def render(notes: list[Annotated]) -> bytes:
    """Each note as a corpus record in a group of its own, named by its id."""
    ids, pack = corpus.StringIds(), Packer(use_bin_type=True, default=float).pack
    records, span_groups, user_data = [], [], []
    for note in notes:
        entities = tuple(Entity(ent.start, ent.end, ent.label) for ent in note.ents)
        records.append(record := Record(note.id, note.text, note.id, entities))
        spans = [corpus.SPAN.pack(0, 0, ids[label], a, b, a, b) for a, b, label, *_ in entities]
        group = pack({"name": corpus.SPANS_KEY, "attrs": {}, "spans": spans})
        span_groups.append(pack({group: [corpus.SPANS_KEY]}))
        user_data.append(pack(corpus.user_data_of(record) | _attributes(note)))
    return pack(
        {
            "tokens": corpus.token_columns(records, _EMPTY.attrs, ids),
            "strings": list(ids),
            "lengths": [len(note.text) for note in notes],
            "span_groups": span_groups,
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
    alike = {"cats": {}, "flags": {"has_unknown_spaces": False}}

    yield packer.pack_map_header(len(small) + len(alike) + 5)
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
    for key in ("span_groups", "user_data"):
        yield pack(key) + packer.pack_array_header(docs)
        yield from (b"".join(map(pack, entries)) for entries in column(key))


def join(parts: Parts, path: Path) -> None:
    compressor = zlib.compressobj(1)
    with path.open("wb") as file:
        file.writelines(map(compressor.compress, _pieces(parts)))
        file.write(compressor.flush())

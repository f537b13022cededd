"""What a network starts from: a folder that `spacy cner pretrain` wrote, or random vectors."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from spacy_cner.architectures import storage
from spacy_cner.architectures.shim import TaggerShim
from spacy_cner.errors import CnerError
from spacy_cner.io.decoding import filled_lines, read_bytes, read_text
from spacy_cner.io.paths import exists
from spacy_cner.lexicon.entries import Entry, Lexicon
from spacy_cner.lexicon.privacy import MIN_GROUPS, without_names
from spacy_cner.network.batch import Batch, Ints
from spacy_cner.text.normalise import normalise

LEXICON, VECTORS, ADAPTED = "lexicon.tsv", "vectors.safetensors", "adapted.safetensors"
VECTOR_WIDTH = 100
# The spread of a table's values, which sets how loudly it speaks beside the other inputs.
SCALE = 0.3


@dataclass
class Pretrained:
    tensors: dict[str, Tensor] = field(default_factory=dict)
    sizes: dict[str, int] = field(default_factory=dict)
    entries: list[Entry] = field(default_factory=list)


class ElmoSettings(NamedTuple):
    """Which language model: trained on the corpus's "notes", or on "general" text."""

    text: str = "notes"
    width: int = 64
    epochs: int = 4

    @property
    def file(self) -> str:
        return f"elmo-{self.text}-{self.width}x{self.epochs}.safetensors"


def elmo_settings(block: Mapping[str, Any] | None) -> ElmoSettings | None:
    """From a config's [initialize.components.ner.elmo]."""
    if block is None:
        return None
    match {**ElmoSettings()._asdict(), **block}:
        case {"text": "notes" | "general", "width": int(width), "epochs": int(epochs), **rest}:
            if width > 7 and epochs > 0 and not rest:
                return ElmoSettings(**block)
    raise CnerError('`elmo` takes text ("notes" or "general"), width (8 or more) and epochs.')


def read_entries(folder: Path) -> list[Entry]:
    return Lexicon.from_text(read_text(folder / LEXICON, "utf-8"), str(folder / LEXICON)).entries


def base_digest(base: TaggerShim) -> str:
    return sha256(base.to_bytes()).hexdigest()


def adapted_entries(folder: Path, base: TaggerShim) -> list[Entry]:
    """The folder's entries. If it was pretrained for `base`, that takes the adapted weights."""
    rows = {}
    if exists(path := folder / ADAPTED):
        _, header = storage.load(data := read_bytes(path), str(path))
        if header["base"] == base_digest(base):
            base.from_bytes(data, str(path))
            rows = header["words"]
    return [entry._replace(vector=rows.get(entry.term, 0)) for entry in read_entries(folder)]


def read_pretrained(folder: Path, elmo: ElmoSettings | None) -> Pretrained:
    found = Pretrained()
    rows: dict[str, int] = {}
    for path in [folder / VECTORS, *([folder / elmo.file] if elmo else [])]:
        tensors, header = storage.load(read_bytes(path), str(path))
        found.tensors |= tensors
        found.sizes |= header["sizes"]
        rows |= {term: row for row, term in enumerate(header.get("words", ()), 1)}
    found.entries = [e._replace(vector=rows.get(e.term, 0)) for e in read_entries(folder)]
    return found


def add_vector_file(start: Pretrained, path: Path) -> None:
    """Add the characters of a word2vec or GloVe text file, as the table "extra"."""
    rows: dict[int, list[float]] = {}
    width = 0
    for number, line in filled_lines(read_text(path)):
        token, _, values = line.strip().replace("\t", " ").partition(" ")
        # word2vec's first line counts the rows and columns.
        if len(token) == 1 and (width or " " in values.strip()):
            try:
                row = list(map(float, values.split()))
            except ValueError:
                row = []
            width = width or len(row)
            if not 0 < len(row) == width or not np.isfinite(row).all():
                raise CnerError(f"{path}, line {number}: not a token and a full row of numbers.")
            rows.setdefault(ord(normalise(token)), row)
    if not rows:
        raise CnerError(f"{path}: no vectors of single characters in word2vec or GloVe text form.")
    table = torch.tensor([rows[key] for key in sorted(rows)])
    start.sizes |= {"extra": len(rows), "extra_width": width}
    start.tensors["extra.keys"] = torch.tensor(sorted(rows))
    start.tensors["extra.vectors"] = SCALE * table / table.square().mean().sqrt().clip(1e-9)


def table_keys(texts: Sequence[tuple[str, str]], unit: str) -> Ints:
    """The sorted "chars" or "bigrams" of (normalised text, group) pairs that get a vector."""
    by_group: dict[str, list[str]] = {}
    for text, group in texts if unit == "chars" else without_names(texts):
        by_group.setdefault(group, []).append(text)
    distinct = [np.unique(getattr(Batch(notes, []), unit)) for notes in by_group.values()]
    keys, groups = np.unique(np.concatenate([np.empty(0, int), *distinct]), return_counts=True)
    # One character identifies nobody; two can be a name.
    return keys if unit == "chars" else keys[groups >= MIN_GROUPS]


def random_start(texts: Sequence[tuple[str, str]]) -> Pretrained:
    start = Pretrained({"words.vectors": torch.zeros(0, VECTOR_WIDTH)})
    start.sizes = {"words": 0, "vector_width": VECTOR_WIDTH}
    for unit in ("chars", "bigrams"):
        keys = torch.from_numpy(table_keys(texts, unit))
        start.sizes[unit], start.tensors[f"{unit}.keys"] = len(keys), keys
        start.tensors[f"{unit}.vectors"] = SCALE * torch.randn(len(keys), VECTOR_WIDTH)
    return start

"""What a network starts from: a folder that `spacy cner pretrain` wrote, or random vectors."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from ..corpus.decoding import read_bytes, read_text
from ..network.batch import Batch, Ints
from ..text.lexicon import Entry, Lexicon
from . import storage

LEXICON, VECTORS, ELMO = "lexicon.tsv", "vectors.safetensors", "elmo.safetensors"
VECTOR_WIDTH = 100
# A word or bigram of unlabelled text is kept only if this many groups (patients) share it.
MIN_GROUPS = 5


@dataclass
class Pretrained:
    tensors: dict[str, Tensor] = field(default_factory=dict)
    sizes: dict[str, int] = field(default_factory=dict)
    entries: list[Entry] = field(default_factory=list)


def read_entries(folder: Path) -> list[Entry]:
    return Lexicon.from_text(read_text(folder / LEXICON, "utf-8"), str(folder / LEXICON)).entries


def read_pretrained(folder: Path) -> Pretrained:
    found = Pretrained()
    rows: dict[str, int] = {}
    for path in (folder / VECTORS, folder / ELMO):
        if path.name == VECTORS or path.exists():
            tensors, header = storage.load(read_bytes(path), str(path))
            found.tensors |= tensors
            found.sizes |= header["sizes"]
            rows |= {term: row for row, term in enumerate(header.get("words", ()), 1)}
    found.entries = [e._replace(vector=rows.get(e.term, 0)) for e in read_entries(folder)]
    return found


def table_keys(texts: Sequence[tuple[str, str]], unit: str) -> Ints:
    """The sorted "chars" or "bigrams" of (normalised text, group) pairs that get a vector."""
    by_group: dict[str, list[str]] = {}
    for text, group in texts:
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
        start.tensors[f"{unit}.vectors"] = 0.3 * torch.randn(len(keys), VECTOR_WIDTH)
    return start

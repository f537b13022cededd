"""Skip-gram vectors for characters, bigrams and the lexicon's words."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from spacy_cner.architectures.pretrained import SCALE, VECTOR_WIDTH, random_start, table_keys
from spacy_cner.errors import CnerError
from spacy_cner.lexicon.entries import Lexicon
from spacy_cner.network.batch import Batch, Ints
from spacy_cner.network.threads import thread_map
from spacy_cner.training.config import WorkflowConfig
from spacy_cner.training.texts import Note

EPOCHS = 5
GET_GENSIM = "To get gensim, see the extra `vectors` in spacy-cner's docs/install.md."


def has_gensim() -> bool:
    return find_spec("gensim") is not None


def require_vectors(workflow: WorkflowConfig) -> None:
    if workflow.settings.needs_vectors and not has_gensim():
        raise CnerError(
            f"{workflow.path} is about skip-gram vectors, which need gensim. {GET_GENSIM}"
        )


def random_vectors(notes: Sequence[Note], seed: int) -> tuple[dict[str, Tensor], dict[str, Any]]:
    """The tables and header that stand in for those of `train_vectors` without gensim."""
    torch.manual_seed(seed)
    start = random_start(notes)
    tensors = {k: v.half() if v.is_floating_point() else v for k, v in start.tensors.items()}
    return tensors, {"sizes": start.sizes, "random": True}


@dataclass
class _Sentences:
    """Arrays as the lists that gensim reads, made one at a time to save memory."""

    arrays: Sequence[Ints]
    progress: tqdm

    def __iter__(self) -> Iterator[list[int]]:
        for array in self.arrays:
            self.progress.update()
            yield array.tolist()


def _skip_gram(sentences: _Sentences, keys: Ints, seed: int) -> Tensor:
    """A row for each of the sorted `keys`, zero for one that the sentences lack."""
    from gensim.models import Word2Vec

    table = np.zeros((len(keys), VECTOR_WIDTH), "f")
    # One worker, because several do not give the same vectors twice.
    model = Word2Vec(vector_size=VECTOR_WIDTH, sg=1, min_count=1, workers=1, seed=seed)
    model.build_vocab(sentences)
    if len(model.wv) > 1:
        model.train(sentences, total_examples=model.corpus_count, epochs=EPOCHS)
        centred = model.wv.vectors - model.wv.vectors.mean(0)
        table[np.searchsorted(keys, model.wv.index_to_key)] = SCALE * centred / centred.std()
    return torch.from_numpy(table).half()


def train_vectors(
    notes: Sequence[Note], windows: Sequence[str], lexicon: Lexicon, seed: int
) -> tuple[dict[str, Tensor], dict[str, Any]]:
    """The tables, and a header with their sizes and the word of each row."""
    batch = Batch(list(windows), [])
    units = {u: np.split(getattr(batch, u), batch.offsets[1:-1]) for u in ("chars", "bigrams")}
    keys = {unit: table_keys(notes, unit) for unit in units}
    # A word's neighbours are the other matches around it, so no segmenter decides what it sees.
    units["words"] = [lexicon.find(window)[:, 2] for window in windows]
    numbers, counts = np.unique(np.concatenate(units["words"]), return_counts=True)
    keys["words"] = numbers[counts >= 3]

    with tqdm(total=len(units) * (EPOCHS + 1) * len(windows), desc="Vectors") as progress:

        def train(unit: str) -> Tensor:
            known = np.isin(np.concatenate(units[unit]), keys[unit])
            masks = np.split(known, np.cumsum([len(array) for array in units[unit]])[:-1])
            kept = [array[mask] for array, mask in zip(units[unit], masks, strict=True)]
            return _skip_gram(_Sentences(kept, progress), keys[unit], seed)

        tensors = dict(zip([f"{u}.vectors" for u in units], thread_map(train, units), strict=True))
    tensors |= {f"{unit}.keys": torch.from_numpy(keys[unit]) for unit in ("chars", "bigrams")}
    sizes = {unit: len(keys[unit]) for unit in units} | {"vector_width": VECTOR_WIDTH}
    return tensors, {"sizes": sizes, "words": [lexicon.terms[number] for number in keys["words"]]}

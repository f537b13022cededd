"""Pretraining for a base pipeline: its tables grow, and its language model reads the new notes."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor

from spacy_cner.architectures.pretrained import base_digest
from spacy_cner.network.elmo import Elmo
from spacy_cner.network.embed import Table
from spacy_cner.pipeline.ner.recogniser import Recogniser
from spacy_cner.training.language_model import train_language_model

Stored = tuple[dict[str, Tensor], dict[str, Any]]
# The language model goes on at this share of its first rate: the layers above must still know it.
RATE_SHARE = 0.25


def adapt(
    base: Recogniser, vectors: Stored, windows: Sequence[str], dev: Sequence[str], epochs: int
) -> Stored:
    """The base's weights, with a row for each character, bigram and word that only `vectors` has.

    The header gives the sizes, the base's checksum, and the row of each new word.
    """
    network, (tables, about) = base.shim.network, vectors
    state, sizes = {k: v.cpu() for k, v in network.state_dict().items()}, dict(network.sizes)
    header: dict[str, Any] = {"sizes": sizes, "base": base_digest(base.shim), "words": {}}
    for own, embedder in network.named_modules():
        if isinstance(embedder, Table) and (unit := embedder.name) in ("chars", "bigrams"):
            keys, table = state[f"{own}.index.keys"], state[f"{own}.vectors"]
            rows = {key: row for row, key in enumerate(keys.tolist(), 1)}
            new, added = _new_rows(
                rows, table, tables[f"{unit}.keys"].tolist(), tables[f"{unit}.vectors"]
            )
            state[f"{own}.index.keys"], order = torch.cat([keys, keys.new_tensor(new)]).sort()
            state[f"{own}.vectors"] = torch.cat([table[:1], torch.cat([table[1:], added])[order]])
            sizes[unit] = len(order)
        elif isinstance(embedder, Elmo):
            settings = {"width": sizes["elmo_width"], "epochs": epochs, "seed": 0}
            weights, found = train_language_model(
                windows, dev, **settings, start=embedder.bilm, rate_share=RATE_SHARE
            )
            state |= {k.replace("elmo", f"{own}.bilm", 1): v for k, v in weights.items()}
            sizes |= found["sizes"]
            header["perplexity"] = found["perplexity"]
    for name in (f"encoders.{name}.vectors" for name in network.encoders):
        if name in state:
            rows = {term: row for term, row in base.lexicon.vectors.items() if row}
            new, added = _new_rows(
                rows, state[name], about.get("words", []), tables["words.vectors"]
            )
            header["words"] = {word: row for row, word in enumerate(new, len(state[name]))}
            state[name] = torch.cat([state[name], added])
            sizes["words"] = len(state[name]) - 1
    return state, header


def _new_rows[Key](
    rows: Mapping[Key, int], table: Tensor, keys: Sequence[Key], vectors: Tensor
) -> tuple[list[Key], Tensor]:
    """The `keys` that `rows` lacks, and their `vectors` in the space of `table`.

    The map between the spaces is a ridge regression on the keys that both have.
    """
    shared = torch.tensor([key in rows for key in keys], dtype=torch.bool)
    x, y = vectors[shared].float(), table[[rows[key] for key in keys if key in rows]]
    mapping = torch.linalg.solve(x.T @ x + torch.eye(x.shape[1]), x.T @ y)
    added = (vectors[~shared].float() @ mapping).half().float()
    return [key for key in keys if key not in rows], added

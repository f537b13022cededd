"""A pretrained transformer as an embedder, with one of its tokens for each character."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn

from spacy_cner.errors import CnerError
from spacy_cner.network.batch import Batch
from spacy_cner.network.embed import Index
from spacy_cner.network.frozen import WindowCache
from spacy_cner.network.precision import has_bfloat16

# A tuned transformer learns at this share of the rate, or it would forget what it knows.
RATE_SHARE = 0.01


class Transformer(nn.Module):
    """The last layer's states, (N, hidden size).

    It fetches `name` only when `sizes` do not describe it yet. It then adds its description, so
    that a saved pipeline needs neither the original files nor a network.
    """

    tokens: Tensor

    def __init__(self, sizes: dict[str, Any], *, name: str, tune: bool) -> None:
        super().__init__()
        try:
            from transformers import AutoConfig, AutoModel
        except ImportError:
            raise CnerError("A transformer needs spacy-cner's `transformers` extra.") from None
        vocabulary: dict[int, int] = {}
        if "transformer" in sizes:
            config = AutoConfig.for_model(**sizes["transformer"]["config"])
            self.encoder = AutoModel.from_config(config, dtype=torch.float32)
        else:
            self.encoder, vocabulary, sizes["transformer"] = _fetch(name)
        about = sizes["transformer"]
        self.tune, self.edges, self.longest = tune, about["edges"], about["longest"]
        self.outputs = self.encoder.config.hidden_size
        self.index = Index(about["chars"])
        self.register_buffer("tokens", torch.full([about["chars"] + 1], about["unknown"]))
        if vocabulary:
            self.index.keys[:], self.tokens[1:] = torch.tensor(sorted(vocabulary.items())).T
        self.encoder.requires_grad_(tune)
        for parameter in self.encoder.parameters():
            vars(parameter)["rate_share"] = RATE_SHARE
        if not tune and has_bfloat16():
            self.encoder.bfloat16()
        self.cache = WindowCache()

    def forward(self, batch: Batch) -> Tensor:
        self.encoder.train(self.tune and torch.is_grad_enabled())
        if self.tune:
            return self._encode(batch).float()
        # Evaluations during training meet the same windows again too.
        if torch.is_grad_enabled() or self.cache.size:
            return self.cache(self._rounded, batch).float()
        return self._rounded(batch).float()

    def _rounded(self, batch: Batch) -> Tensor:
        return self._encode(batch).bfloat16()

    def _encode(self, batch: Batch) -> Tensor:
        """A window at a time, so that nothing is padded and no note's result depends on another."""
        tokens = self.tokens[self.index(batch.chars)]
        first, last = (tokens.new_tensor([token]) for token in self.edges)
        states = [
            self.encoder(torch.cat([first, piece, last])[None]).last_hidden_state[0, 1:-1]
            for window in tokens.split(batch.lengths.tolist())
            for piece in window.split(self.longest)
        ]
        return torch.cat(states)


def _fetch(name: str) -> tuple[nn.Module, dict[int, int], Mapping[str, Any]]:
    """The encoder, the token of each character that it knows, and its description."""
    from spacy_transformers.layers.transformer_model import huggingface_from_pretrained

    try:
        loaded = huggingface_from_pretrained(name, {}, {})
    except (OSError, ValueError) as error:
        raise CnerError(f"Cannot load the transformer {name}: {error}") from None
    tokenizer, config = loaded.tokenizer, loaded.transformer.config.to_dict()
    vocabulary = {ord(text): n for text, n in tokenizer.get_vocab().items() if len(text) == 1}
    specials = [tokenizer.unk_token_id, tokenizer.cls_token_id, tokenizer.sep_token_id]
    if None in specials or not any(0x4E00 <= code <= 0x9FFF for code in vocabulary):
        raise CnerError(f"{name} is not an encoder whose tokens include Chinese characters.")
    config.pop("_name_or_path", None)
    about = {
        "config": config,
        "chars": len(vocabulary),
        "unknown": specials[0],
        "edges": specials[1:],
        "longest": config.get("max_position_embeddings", 512) - 4,
    }
    return loaded.transformer.float(), vocabulary, about

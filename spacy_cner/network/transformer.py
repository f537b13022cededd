"""A pretrained transformer as an embedder, with one of its tokens for each character."""

from collections.abc import Mapping
from importlib.util import find_spec
from typing import Any

import torch
from torch import Tensor, nn

from spacy_cner.errors import CnerError
from spacy_cner.network.batch import Batch
from spacy_cner.network.embed import Index
from spacy_cner.network.frozen import WindowCache
from spacy_cner.network.linear import Linear

# A tuned transformer learns at this share of the rate, or it would forget what it knows.
RATE_SHARE = 0.01
# Projected states start at the size of the other inputs.
SCALE = 0.3


class Transformer(nn.Module):
    """The states after `layers` layers, or after all: (N, hidden size), or projected to `width`.

    It fetches `name` only when `sizes` do not describe it yet. It then adds its description, so
    that a saved pipeline needs neither the original files nor a network.
    """

    tokens: Tensor

    def __init__(
        self, sizes: dict[str, Any], *, name: str, tune: bool, layers: int | None, width: int | None
    ) -> None:
        super().__init__()
        if not find_spec("spacy_transformers"):
            raise CnerError("A transformer needs spacy-cner's `transformers` extra.")
        vocabulary: dict[int, int] = {}
        if "transformer" in sizes:
            self.encoder = _built(sizes["transformer"]["config"])
        else:
            self.encoder, vocabulary, sizes["transformer"] = _fetch(name, layers)
        about = sizes["transformer"]
        self.tune, self.edges, self.longest = tune, about["edges"], about["longest"]
        self.outputs = width or self.encoder.config.hidden_size
        self.projection = Linear(self.encoder.config.hidden_size, width) if width else None
        self.index = Index(about["chars"])
        self.register_buffer("tokens", torch.full([about["chars"] + 1], about["unknown"]))
        if vocabulary:
            self.index.keys[:], self.tokens[1:] = torch.tensor(sorted(vocabulary.items())).T
        self.encoder.requires_grad_(tune)
        for parameter in self.encoder.parameters():
            vars(parameter)["rate_share"] = RATE_SHARE
        if not tune:
            _round_products(self.encoder)
        self.cache = WindowCache()

    def forward(self, batch: Batch) -> Tensor:
        states = self._states(batch)
        return self.projection(SCALE * states) if self.projection else states

    def _states(self, batch: Batch) -> Tensor:
        self.encoder.train(self.tune and torch.is_grad_enabled())
        if self.tune:
            return self._encode(batch)
        # Evaluations during training meet the same windows again too.
        if torch.is_grad_enabled() or self.cache.size:
            return self.cache(self._halved, batch).float()
        return self._halved(batch).float()

    def _halved(self, batch: Batch) -> Tensor:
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


def _built(config: Mapping[str, Any]) -> Any:
    from transformers import AutoConfig, AutoModel

    return AutoModel.from_config(AutoConfig.for_model(**config), dtype=torch.float32)


def _round_products(encoder: nn.Module) -> None:
    """Where no gradients are wanted, our linear layer is over twice as fast on a CPU."""
    for module in encoder.modules():
        if type(module) is nn.Linear:
            module.__class__ = Linear


def _fetch(name: str, layers: int | None) -> tuple[nn.Module, dict[int, int], Mapping[str, Any]]:
    """The encoder, the token of each character that it knows, and its description."""
    from spacy_transformers.layers.transformer_model import huggingface_from_pretrained
    from transformers import logging

    # The library reports at length on the language model's head, which is not needed.
    verbosity = logging.get_verbosity()
    logging.set_verbosity_error()
    try:
        loaded = huggingface_from_pretrained(name, {}, {})
    except (OSError, ValueError) as error:
        raise CnerError(
            f"Cannot load the transformer {name}. With no network, copy its files to a folder, and "
            f"give that as `name` in the config that has it. {error}"
        ) from None
    finally:
        logging.set_verbosity(verbosity)
    tokenizer, encoder = loaded.tokenizer, loaded.transformer.float()
    config = encoder.config.to_dict()
    vocabulary = {ord(text): n for text, n in tokenizer.get_vocab().items() if len(text) == 1}
    specials = [tokenizer.unk_token_id, tokenizer.cls_token_id, tokenizer.sep_token_id]
    if None in specials or not any(0x4E00 <= code <= 0x9FFF for code in vocabulary):
        raise CnerError(f"{name} is not an encoder whose tokens include Chinese characters.")
    config.pop("_name_or_path", None)
    if layers is not None:
        if not 0 < layers <= (most := config["num_hidden_layers"]):
            raise CnerError(f"{name} has {most} layers: set `layers` to between 1 and {most}.")
        config["num_hidden_layers"] = layers
        encoder = _built(config)
        encoder.load_state_dict(loaded.transformer.state_dict(), strict=False)
    about = {
        "config": config,
        "chars": len(vocabulary),
        "unknown": specials[0],
        "edges": specials[1:],
        "longest": config.get("max_position_embeddings", 512) - 4,
    }
    return encoder, vocabulary, about

"""Character ELMo: a frozen language model in each direction, and a learned mix of its layers."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn.functional import layer_norm

from spacy_cner.errors import CnerError
from spacy_cner.network.batch import Batch, Plan
from spacy_cner.network.embed import Index
from spacy_cner.network.frozen import WindowCache
from spacy_cner.network.lattice import Lstm
from spacy_cner.network.linear import Linear

LAYERS = 3


class LanguageModel(nn.Module):
    """One direction of (13), without its softmax."""

    def __init__(self, chars: int, width: int) -> None:
        super().__init__()
        self.vectors = nn.Parameter(0.3 * torch.randn(chars + 1, width))
        self.lower, self.upper = Lstm(width, width), Lstm(width, width)

    def forward(self, distinct: Tensor, positions: Tensor, plan: Plan) -> list[Tensor]:
        """(14) for the characters distinct[positions]: the token layer, with a row for each of
        `distinct`, and both LSTM layers, each (N, width).
        """
        tokens = self.vectors.index_select(0, distinct)
        # A batch repeats its characters many times over, so each is projected once.
        lower = self.lower.recur(self.lower.project(tokens).index_select(0, positions), plan)
        return [tokens, lower, lower + self.upper(lower, plan)]


class BiLm(nn.Module):
    """What pretraining saves: the characters, and a language model for each direction."""

    def __init__(self, chars: int, width: int) -> None:
        super().__init__()
        self.index = Index(chars)
        self.directions = nn.ModuleList(LanguageModel(chars, width) for _ in range(2))

    def forward(self, batch: Batch) -> list[Tensor]:
        """(14), normalised: for each direction in turn, its layers, each (N, width)."""
        distinct, positions = self.index(batch.chars).unique(return_inverse=True)
        layers = []
        for model, plan in zip(self.directions, batch.plain_plans, strict=True):
            tokens, *states = (layer_norm(h, h.shape[1:]) for h in model(distinct, positions, plan))
            layers += [tokens.index_select(0, positions), *states]
        return layers


class Elmo(nn.Module):
    """(15), with each direction projected to `width`: (N, 2 * width)."""

    def __init__(self, sizes: Mapping[str, int], *, width: int) -> None:
        super().__init__()
        if "elmo_width" not in sizes:
            raise CnerError(
                "ELMo needs a pretrained language model. Run `spacy cner pretrain`, and set "
                "`pretrained` and `elmo` in [initialize.components.ner]."
            )
        self.outputs = 2 * width
        self.bilm = BiLm(sizes["elmo_chars"], sizes["elmo_width"]).requires_grad_(False)
        self.mix = nn.Parameter(torch.zeros(LAYERS))
        self.projections = nn.ModuleList(
            Linear(sizes["elmo_width"], width, bias=False) for _ in range(2)
        )
        self.cache = WindowCache()

    def adopt(self, pretrained: Mapping[str, Tensor]) -> None:
        self.bilm.load_state_dict({k: pretrained[f"elmo.{k}"] for k in self.bilm.state_dict()})

    def shares(self) -> Tensor:
        # The projection learns (15)'s scale. The constant starts ELMo at the size of the other
        # inputs and slows its learning; without that it drowns them and adds nothing.
        return 0.3 * self.mix.softmax(0)

    def forward(self, batch: Batch) -> Tensor:
        if torch.is_grad_enabled():
            layers = list(self.cache(lambda b: torch.stack(self.bilm(b)).half(), batch).float())
        else:
            layers = self.bilm(batch)
        s_0, s_1, s_2 = self.shares()
        mixed = [
            (s_0 * h_0).addcmul_(h_1, s_1).addcmul_(h_2, s_2)
            for h_0, h_1, h_2 in (layers[:LAYERS], layers[LAYERS:])
        ]
        return torch.cat([f(x) for f, x in zip(self.projections, mixed, strict=True)], 1)

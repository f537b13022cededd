"""Vector tables for characters and bigrams."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn

from spacy_cner.errors import CnerError
from spacy_cner.network.batch import Batch, Ints


class Index(nn.Module):
    """Finds keys among `size` sorted ones: 0 for an unknown key, else its position plus one."""

    keys: Tensor

    def __init__(self, size: int) -> None:
        super().__init__()
        self.register_buffer("keys", torch.zeros(size, dtype=torch.int64))

    def forward(self, wanted: Ints) -> Tensor:
        from spacy_cner.network.kernels.indices import rows_of

        return torch.from_numpy(rows_of(self.keys.cpu().numpy(), wanted)).to(self.keys.device)


class Table(nn.Module):
    """Each character's row of a pretrained table: "chars", "bigrams", or "extra" from a file."""

    def __init__(self, sizes: Mapping[str, int], *, name: str, tune: bool) -> None:
        super().__init__()
        if name not in sizes:
            raise CnerError("This config needs a file of character vectors: set --vars.vectors.")
        self.name, self.outputs = name, sizes.get(f"{name}_width", sizes["vector_width"])
        self.index = Index(sizes[name])
        self.vectors = nn.Parameter(torch.zeros(sizes[name] + 1, self.outputs), tune)

    def adopt(self, pretrained: Mapping[str, Tensor]) -> None:
        self.index.keys.copy_(pretrained[f"{self.name}.keys"])
        self.vectors.data[1:] = pretrained[f"{self.name}.vectors"]

    def forward(self, batch: Batch) -> Tensor:
        keys = batch.bigrams if self.name == "bigrams" else batch.chars
        return self.vectors.index_select(0, self.index(keys))


class RandomTable(Table):
    """A table of characters that starts at random."""

    def __init__(self, sizes: Mapping[str, int], *, width: int) -> None:
        super().__init__({**sizes, "chars_width": width}, name="chars", tune=True)
        nn.init.normal_(self.vectors, std=0.3)

    def adopt(self, pretrained: Mapping[str, Tensor]) -> None:
        self.index.keys.copy_(pretrained["chars.keys"])

"""Tensors and a JSON header as safetensors bytes, under a format version."""

import json
from collections.abc import Mapping
from typing import Any

import safetensors.torch
from torch import Tensor

from spacy_cner.errors import CnerError

FORMAT = 1
_KEY = "spacy-cner"


def _compact(tensor: Tensor) -> Tensor:
    """Half precision where that loses nothing, as for frozen pretrained tables."""
    tensor = tensor.detach().cpu().contiguous()
    return half if tensor.is_floating_point() and (half := tensor.half()).equal(tensor) else tensor


def dump(tensors: Mapping[str, Tensor], header: Mapping[str, Any]) -> bytes:
    metadata = {_KEY: json.dumps({"format": FORMAT, **header}, ensure_ascii=False)}
    return safetensors.torch.save({k: _compact(v) for k, v in tensors.items()}, metadata)


def load(data: bytes, name: str) -> tuple[dict[str, Tensor], dict[str, Any]]:
    try:
        tensors = safetensors.torch.load(data)
        # The library reads metadata only from a path. It is JSON after an 8-byte length.
        index = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])
        header = json.loads(index["__metadata__"][_KEY])
    except safetensors.SafetensorError, KeyError, ValueError:
        raise CnerError(f"{name}: damaged, or not a weights file of spacy-cner.") from None
    if header["format"] > FORMAT:
        raise CnerError(f"{name}: saved by a newer spacy-cner; upgrade to read it.")
    return tensors, header

"""Tensors and a JSON header as safetensors bytes, under a format version and a checksum."""

import json
from collections.abc import Mapping
from hashlib import sha256
from typing import Any

import numpy as np
import safetensors.torch
import torch
from torch import Tensor

from spacy_cner.errors import CnerError
from spacy_cner.network.batch import BIGRAM_SHIFT
from spacy_cner.text.normalise import code_points, normalise

FORMAT = 2
_KEY = "spacy-cner"


def _compact(tensor: Tensor) -> Tensor:
    """Half precision where that loses nothing, as for frozen pretrained tables."""
    tensor = tensor.detach().cpu().contiguous()
    return half if tensor.is_floating_point() and (half := tensor.half()).equal(tensor) else tensor


def _split(data: bytes) -> tuple[dict[str, Any], memoryview]:
    """The index and the tensors' bytes. The library reads metadata only from a path."""
    end = 8 + int.from_bytes(data[:8], "little")
    return json.loads(data[8:end]), memoryview(data)[end:]


def _checksum(data: bytes, header: Mapping[str, Any]) -> str:
    index, body = _split(data)
    index.pop("__metadata__", None)
    digest = sha256(json.dumps([index, header], sort_keys=True).encode())
    digest.update(body)
    return digest.hexdigest()


def dump(tensors: Mapping[str, Tensor], header: Mapping[str, Any]) -> bytes:
    compact = {name: _compact(tensor) for name, tensor in tensors.items()}
    header = {**header, "format": FORMAT}
    header["sha256"] = _checksum(safetensors.torch.save(compact), header)
    return safetensors.torch.save(compact, {_KEY: json.dumps(header, ensure_ascii=False)})


def load(data: bytes, name: str) -> tuple[dict[str, Tensor], dict[str, Any]]:
    try:
        tensors = safetensors.torch.load(data)
        header = json.loads(_split(data)[0]["__metadata__"][_KEY])
        version, checksum = header["format"], header.pop("sha256", None)
    except safetensors.SafetensorError, KeyError, ValueError:
        raise CnerError(f"{name}: damaged, or not a weights file of spacy-cner.") from None
    if version > FORMAT:
        raise CnerError(f"{name}: saved by a newer spacy-cner; upgrade to read it.")
    if version == 1 and checksum is None:
        _fold_keys(tensors)
    elif checksum != _checksum(data, header):
        raise CnerError(f"{name}: damaged, as its checksum shows. Copy or install it again.")
    return tensors, header


def _fold_keys(tensors: dict[str, Tensor]) -> None:
    """Migrate from format 1, whose tables kept traditional characters apart from simplified ones.

    Each row moves to its key as that is now normalised, unless the table has that key too.
    """
    for name in [name for name in tensors if name.endswith(".keys")]:
        keys = tensors[name].numpy()
        # A character is a bigram whose first half is zero, which normalises to itself.
        codes, places = np.unique(np.divmod(keys, 1 << BIGRAM_SHIFT), return_inverse=True)
        first, second = code_points(normalise("".join(map(chr, codes))))[places].reshape(2, -1)
        folded = first << BIGRAM_SHIFT | second
        free = np.zeros(len(keys), bool)
        free[np.unique(folded, return_index=True)[1]] = True
        moved = np.where(free & ~np.isin(folded, keys), folded, keys)
        order = torch.from_numpy(moved.argsort())
        tensors[name] = torch.from_numpy(moved)[order]
        owner = name.removesuffix("keys").removesuffix("index.")
        for other, table in tensors.items():
            if other.startswith(owner) and other.endswith(".vectors") and (moved != keys).any():
                rows = table[len(table) - len(keys) :]  # row 0 may be the unknown key's
                rows[:] = rows[order]

"""The file of windows that teachers have labelled."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from spacy_cner.architectures import storage
from spacy_cner.io.decoding import read_bytes
from spacy_cner.network.crf import Marginals
from spacy_cner.text.normalise import code_points


class SoftLabels(NamedTuple):
    text: str  # one normalised window
    labels: Sequence[str]
    marginals: Marginals
    group: str = ""  # that of the labelled record which it varies, if any


def pack_soft_labels(windows: Sequence[SoftLabels]) -> tuple[dict[str, Tensor], dict[str, Any]]:
    arrays = {
        "chars": code_points("".join(window.text for window in windows)).astype(np.int32),
        "lengths": np.array([len(window.text) for window in windows]),
        "tags": np.concatenate([window.marginals.tags for window in windows], dtype=np.float16),
        "pairs": np.stack([window.marginals.pairs for window in windows], dtype=np.float32),
    }
    tensors = {name: torch.from_numpy(array) for name, array in arrays.items()}
    return tensors, {"labels": list(windows[0].labels), "groups": [w.group for w in windows]}


def read_soft_labels(path: Path) -> list[SoftLabels]:
    tensors, header = storage.load(read_bytes(path), str(path))
    lengths, labels = tensors["lengths"].tolist(), tuple(header["labels"])
    chars, tags = (tensors[name].split(lengths) for name in ("chars", "tags"))
    texts = ("".join(map(chr, text.tolist())) for text in chars)
    groups = header.get("groups", [""] * len(lengths))  # 0.1.0 saved none
    return [
        SoftLabels(text, labels, Marginals(own.numpy(), pairs.numpy()), group)
        for text, own, pairs, group in zip(texts, tags, tensors["pairs"], groups, strict=True)
    ]

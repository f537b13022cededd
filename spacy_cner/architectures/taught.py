"""The file of windows that teachers have labelled."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from ..corpus.decoding import read_bytes
from ..network.crf import Marginals
from ..text.normalise import code_points
from . import storage


class Lesson(NamedTuple):
    text: str  # one normalised window
    labels: Sequence[str]
    marginals: Marginals


def pack_taught(lessons: Sequence[Lesson]) -> tuple[dict[str, Tensor], dict[str, Any]]:
    arrays = {
        "chars": code_points("".join(lesson.text for lesson in lessons)).astype(np.int32),
        "lengths": np.array([len(lesson.text) for lesson in lessons]),
        "tags": np.concatenate([lesson.marginals.tags for lesson in lessons], dtype=np.float16),
        "pairs": np.stack([lesson.marginals.pairs for lesson in lessons], dtype=np.float32),
    }
    tensors = {name: torch.from_numpy(array) for name, array in arrays.items()}
    return tensors, {"labels": list(lessons[0].labels)}


def read_taught(path: Path) -> list[Lesson]:
    tensors, header = storage.load(read_bytes(path), str(path))
    lengths, labels = tensors["lengths"].tolist(), tuple(header["labels"])
    chars, tags = (tensors[name].split(lengths) for name in ("chars", "tags"))
    return [
        Lesson("".join(map(chr, text.tolist())), labels, Marginals(own.numpy(), pairs.numpy()))
        for text, own, pairs in zip(chars, tags, tensors["pairs"], strict=True)
    ]

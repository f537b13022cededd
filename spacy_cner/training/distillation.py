"""Teachers label windows with their marginals, for a student to imitate."""

from collections.abc import Iterator, Sequence
from itertools import batched

import numpy as np
import torch
from tqdm import tqdm

from spacy_cner.architectures.layers import batch_of
from spacy_cner.architectures.soft_labels import SoftLabels
from spacy_cner.network.crf import Marginals
from spacy_cner.network.threads import thread_map
from spacy_cner.pipeline.ner.recogniser import Recogniser
from spacy_cner.training.texts import Note

WINDOWS_AT_ONCE = 20


def teach(teachers: Sequence[Recogniser], windows: Sequence[Note]) -> Iterator[SoftLabels]:
    """The marginals of an even mixture of the teachers are the mean of theirs."""

    def label(chunk: Sequence[Note]) -> list[SoftLabels]:
        texts, marginals = [text for text, _ in chunk], []
        for teacher in teachers:
            batch, network = batch_of(teacher.model, texts), teacher.shim.network
            layers = torch.from_numpy(network.infer(batch)).chunk(len(network.decoders), 1)
            each = [
                crf.marginals(scores, batch.offsets)
                for crf, scores in zip(network.decoders, layers, strict=True)
            ]
            marginals.append([map(np.hstack, zip(*own)) for own in zip(*each)])  # noqa: B905
        means = (Marginals(*(np.mean(x, 0) for x in zip(*own))) for own in zip(*marginals))  # noqa: B905
        return [
            SoftLabels(text, teachers[0].labels, mean, group)
            for (text, group), mean in zip(chunk, means, strict=True)
        ]

    chunks = list(batched(windows, WINDOWS_AT_ONCE, strict=False))
    for labelled in tqdm(thread_map(label, chunks), "Teaching", len(chunks), mininterval=1):
        yield from labelled

"""Teachers label the unlabelled notes with their marginals, for a student to imitate."""

from collections.abc import Iterator, Sequence
from itertools import batched

import numpy as np
import torch
from tqdm import tqdm

from spacy_cner.architectures.layers import batch_of
from spacy_cner.architectures.soft_labels import SoftLabels
from spacy_cner.network.batch import Batch
from spacy_cner.network.crf import Marginals
from spacy_cner.network.threads import thread_map
from spacy_cner.pipeline.ner.recogniser import Recogniser
from spacy_cner.training.texts import distinct_windows

WINDOWS_AT_ONCE = 20


def most_similar(labelled: Sequence[str], unlabelled: Sequence[str], limit: int) -> list[str]:
    """Windows of new sentences, up to `limit` characters, those most like the labelled first.

    Likeness is the mean log ratio of a window's bigrams' frequencies in the two kinds of text.
    """
    known = distinct_windows(labelled)
    windows = distinct_windows([*labelled, *unlabelled])[len(known) :]
    if not windows:
        return []
    batch = Batch(known + windows, [])
    _, bigrams = np.unique(batch.bigrams, return_inverse=True)
    starts = batch.offsets[len(known) : -1]
    ours, theirs = (
        np.bincount(part, minlength=bigrams.max() + 1) / len(part) + 1 / starts[0]
        for part in np.split(bigrams, starts[:1])
    )
    lengths = batch.lengths[len(known) :]
    likeness = np.add.reduceat(np.log(ours / theirs)[bigrams], starts) / lengths
    order = np.argsort(-likeness, kind="stable")
    return [windows[i] for i in sorted(order[lengths[order].cumsum() <= limit])]


def teach(teachers: Sequence[Recogniser], windows: Sequence[str]) -> Iterator[SoftLabels]:
    """The marginals of an even mixture of the teachers are the mean of theirs."""

    def label(texts: Sequence[str]) -> list[SoftLabels]:
        marginals = []
        for teacher in teachers:
            batch, network = batch_of(teacher.model, list(texts)), teacher.shim.network
            layers = torch.from_numpy(network.infer(batch)).chunk(len(network.decoders), 1)
            each = [
                crf.marginals(scores, batch.offsets)
                for crf, scores in zip(network.decoders, layers, strict=True)
            ]
            marginals.append([map(np.hstack, zip(*own)) for own in zip(*each)])  # noqa: B905
        return [
            SoftLabels(text, teachers[0].labels, Marginals(*(np.mean(x, 0) for x in zip(*own))))  # noqa: B905
            for text, *own in zip(texts, *marginals, strict=True)
        ]

    chunks = list(batched(windows, WINDOWS_AT_ONCE, strict=False))
    for labelled in tqdm(thread_map(label, chunks), "Teaching", len(chunks), mininterval=1):
        yield from labelled

"""The text that teachers label for their student."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from spacy_cner.architectures.pretrained import read_entries
from spacy_cner.corpus.record import Record
from spacy_cner.network.batch import Batch
from spacy_cner.text.view import model_text
from spacy_cner.training.texts import Note, distinct_windows, read_notes
from spacy_cner.training.variations import Variations

# Teachers label this many unlabelled characters for each labelled one, within these bounds.
UNLABELLED_SHARE, FEWEST, MOST = 3, 400_000, 2_000_000


def windows_to_label(
    train: Sequence[Record], corpus: Path, pretrained: Path, variations: int
) -> list[Note]:
    """Unlabelled windows, which have no group. Where they come to fewer than `variations`
    characters for each labelled one, variations of the labelled notes make up the rest.
    """
    labelled = [model_text(record.text) for record in train]
    unlabelled = [text for text, _ in read_notes([], corpus)]
    size = sum(map(len, labelled))
    real = most_similar(labelled, unlabelled, min(max(UNLABELLED_SHARE * size, FEWEST), MOST))
    windows = [(text, "") for text in real]
    if (lacking := min(variations * size, MOST) - sum(map(len, real))) > 0:
        windows += Variations(read_entries(pretrained), train, labelled + real)(lacking)
    return windows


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

"""The text that pretraining reads."""

import re
from collections.abc import Iterable
from pathlib import Path

from spacy_cner.corpus.prepared import read_prepared_notes
from spacy_cner.corpus.record import Record
from spacy_cner.text.view import model_text
from spacy_cner.text.windows import cut

Note = tuple[str, str]  # normalised text, and its group
_SENTENCES = re.compile(r"[^。]+。?")
WINDOW = 200


def read_notes(train: Iterable[Record], corpus: Path) -> list[Note]:
    notes = [(record.text, record.group) for record in train]
    notes += read_prepared_notes(corpus)
    # A note copied under several groups is still one patient's.
    distinct = {model_text(text): group for text, group in reversed(notes)}
    return [(text, group) for text, group in reversed(distinct.items()) if text]


def distinct_windows(texts: Iterable[str]) -> list[str]:
    """Windows in which no sentence comes twice. Much of a hospital's text is boilerplate."""
    seen: set[str] = set()
    windows = []
    for text in texts:
        new = [s for s in dict.fromkeys(_SENTENCES.findall(text)) if s not in seen]
        seen.update(new)
        rest = "".join(new)
        windows += [rest[window.start : window.end] for window in cut(rest, WINDOW)]
    return windows

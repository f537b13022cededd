"""Filling a pretrained folder, and keeping whichever parts are still current."""

import hashlib
import json
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from spacy.util import load_model

from spacy_cner import __version__
from spacy_cner.architectures import storage
from spacy_cner.architectures.pretrained import ADAPTED, LEXICON, VECTORS, ElmoSettings, base_digest
from spacy_cner.corpus.docbin import read_docbin
from spacy_cner.corpus.prepared import read_prepared_terms
from spacy_cner.corpus.record import Record
from spacy_cner.errors import CnerError
from spacy_cner.io.atomic import replacing
from spacy_cner.io.decoding import read_bytes
from spacy_cner.io.paths import exists
from spacy_cner.lexicon.building import build_lexicon
from spacy_cner.pipeline.loading import locate
from spacy_cner.pipeline.ner.recogniser import recogniser_of
from spacy_cner.text.view import model_text
from spacy_cner.training.adapting import adapt
from spacy_cner.training.config import WorkflowConfig
from spacy_cner.training.language_model import train_language_model
from spacy_cner.training.texts import distinct_windows, read_notes
from spacy_cner.training.vectors import GET_GENSIM, has_gensim, random_vectors, train_vectors


def _write(path: Path, data: bytes) -> None:
    with replacing(path) as draft:
        draft.write_bytes(data)


def stamp_of(inputs: Any) -> str:
    return hashlib.sha256(json.dumps([__version__, inputs]).encode()).hexdigest()


def digests(workflow: WorkflowConfig, pretrained: Path, *others: Path) -> list[str]:
    """Those of the pretrained files that the config reads, and of other files."""
    if workflow.overrides.get("paths.base"):
        names = [LEXICON, ADAPTED]
    else:
        names = [LEXICON, VECTORS, *([workflow.elmo.file] if workflow.elmo else [])]
    paths = [*(pretrained / name for name in names), *others]
    return [hashlib.sha256(read_bytes(path)).hexdigest() for path in paths]


def cached(
    path: Path, inputs: Any, train: Callable[[], tuple[dict, dict]], *, keep_random: bool = True
) -> tuple[dict, str]:
    """The header of the file at `path`, trained again unless it came from the same `inputs`."""
    stamp = stamp_of(inputs)
    header = storage.load(read_bytes(path), str(path))[1] if exists(path) else {}
    if header.get("stamp") == stamp and (keep_random or "random" not in header):
        return header, "kept from an earlier run"
    tensors, header = train()
    _write(path, storage.dump(tensors, header | {"stamp": stamp}))
    return header, "trained"


def pretrain(
    corpus: Path,
    folder: Path,
    *,
    language_models: Sequence[ElmoSettings],
    general: Callable[[], list[Record]],
    starter: Sequence[Record] = (),
    base: str = "",
    seed: int = 0,
) -> Iterator[str]:
    """Pretrain on a prepared corpus, yielding a line about each part. Dev text only measures.

    starter: the starter's notes, which are read too. base: a pipeline to adapt to the notes.
    """
    train = read_docbin(corpus / "train.spacy")
    notes = read_notes(train, corpus)
    if not any(len(text) > 1 for text, _ in notes):
        raise CnerError(f"{corpus}: there is no text to pretrain on.")
    notes += [(model_text(record.text), record.group) for record in starter]
    lexicon = build_lexicon(train, read_prepared_terms(corpus), notes)
    folder.mkdir(parents=True, exist_ok=True)
    _write(folder / LEXICON, lexicon.to_bytes())
    yield f"Lexicon: {len(lexicon.terms):,} terms"

    windows = distinct_windows(text for text, _ in notes)
    header, how = cached(
        folder / VECTORS,
        [notes, lexicon.terms, seed],
        partial(train_vectors, notes, windows, lexicon, seed)
        if has_gensim()
        else partial(random_vectors, notes, seed),
        keep_random=not has_gensim(),
    )
    counts = "{chars:,} characters, {bigrams:,} bigrams, {words:,} words".format(**header["sizes"])
    if "random" in header:
        yield f"Vectors start at random, as gensim is not installed. {GET_GENSIM}"
    else:
        yield f"Vectors ({how}): {counts}"

    dev = distinct_windows(model_text(record.text) for record in read_docbin(corpus / "dev.spacy"))
    if base:
        epochs = max((elmo.epochs for elmo in language_models), default=1)
        yield _adapt(base, folder, windows, dev, epochs)
        return
    for elmo in dict.fromkeys(language_models):
        text = windows
        if elmo.text == "general":
            text = distinct_windows(model_text(record.text) for record in general())
        settings: dict[str, Any] = {"width": elmo.width, "epochs": elmo.epochs, "seed": seed}
        train_it = partial(train_language_model, text, dev, **settings)
        header, how = cached(folder / elmo.file, [text, dev, settings], train_it)
        yield f"Language model ({how}) on {sum(map(len, text)):,} characters{_perplexity(header)}"


def _perplexity(header: dict) -> str:
    form = ": dev perplexity {forward:.2f} forward, {backward:.2f} backward"
    return form.format(**header["perplexity"]) if "perplexity" in header else ""


def _adapt(name: str, folder: Path, windows: list[str], dev: list[str], epochs: int) -> str:
    base, data = recogniser_of(load_model(locate(name))), read_bytes(folder / VECTORS)
    vectors = storage.load(data, str(folder / VECTORS))
    inputs = [base_digest(base.shim), base.lexicon.vectors, vectors[1], windows, dev, epochs]
    header, how = cached(
        folder / ADAPTED, inputs, partial(adapt, base, vectors, windows, dev, epochs)
    )
    new = header["sizes"]["chars"] - base.shim.network.sizes["chars"]
    return f"The base, adapted ({how}) with {new:,} new characters{_perplexity(header)}"

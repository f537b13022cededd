"""Finding, identifying and loading the pipeline."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, count
from pathlib import Path

import spacy
from spacy.language import Language

from spacy_cner.corpus.memory import no_cycle_collection
from spacy_cner.errors import CnerError
from spacy_cner.io.paths import is_file

_LINKER = "cner_linker"


def locate(model: str | Path) -> Path:
    """The folder of an installed pipeline package, or of a saved pipeline."""
    if isinstance(model, str) and model.isidentifier() and spacy.util.is_package(model):
        return spacy.util.get_package_path(model)
    if not is_file(Path(model) / "config.cfg"):
        raise CnerError(f"{model} is neither an installed pipeline nor a saved pipeline's folder.")
    return Path(model)


def fingerprint(folder: Path) -> str:
    """A digest of a pipeline's files, which stays the same when they are moved or reinstalled."""
    digest = hashlib.sha256()
    for path in sorted(folder.rglob("*")):
        if is_file(path) and "__pycache__" not in path.parts:
            with path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()


@no_cycle_collection()
def load(model: str | Path, linkers: Sequence[str | Path] = ()) -> Language:
    """Load a pipeline and try it, so that a broken one fails once and not on every note.

    The `cner_linker` components of the saved pipelines in `linkers` are added at its end.
    """
    with _using(model):
        nlp = spacy.load(model)
        nlp("腹痛")
    for linker in linkers:
        with _using(linker):
            _add_linkers(nlp, spacy.load(linker))
            nlp("腹痛")
    nlp.max_length = 2**31 - 1  # Notes are screened against the user's limit before they get here.
    return nlp


@contextmanager
def _using(model: str | Path) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise CnerError(f"Cannot use the pipeline {model}: {error}") from error


def _add_linkers(nlp: Language, source: Language) -> None:
    names = [n for n in source.pipe_names if source.get_pipe_meta(n).factory == _LINKER]
    if not names:
        raise CnerError(f"it has no {_LINKER}. Make one with `spacy cner linker`.")
    for name in names:
        free = chain([name], (f"{name}_{number}" for number in count(2)))
        nlp.add_pipe(name, next(n for n in free if n not in nlp.component_names), source=source)

"""The saved pipeline that holds one linker."""

from collections.abc import Sequence
from pathlib import Path

import spacy

from spacy_cner.errors import CnerError
from spacy_cner.io.atomic import replacing_folder
from spacy_cner.io.paths import exists, is_dir, is_file
from spacy_cner.linking.codes import Linker
from spacy_cner.pipeline.linker import FACTORY, SAVED_FILE, CodeLinker

_CONTENTS = {FACTORY, "config.cfg", "meta.json", "tokenizer", "vocab"}


def check_target(folder: Path, *, overwrite: bool) -> None:
    """Refuse to replace anything but an empty folder, or one that holds a linker alone."""
    if not exists(folder) or (is_dir(folder) and not any(folder.iterdir())):
        return
    if not is_file(folder / FACTORY / SAVED_FILE) or {p.name for p in folder.iterdir()} - _CONTENTS:
        raise CnerError(f"{folder} holds something other than a linker. Choose another name.")
    if not overwrite:
        raise CnerError(f"{folder} exists. Choose another name, or pass --overwrite.")


def save_linker(linker: Linker, labels: Sequence[str], folder: Path, *, overwrite: bool) -> None:
    tokenizer = {"@tokenizers": "spacy-cner.CharTokenizer.v1"}
    meta = {"name": "cner_linker"}
    nlp = spacy.blank("zh", config={"nlp": {"tokenizer": tokenizer}}, meta=meta)
    component = nlp.add_pipe(FACTORY, config={"labels": list(labels)})
    assert isinstance(component, CodeLinker)
    component.linker = linker
    with replacing_folder(folder.resolve()) as draft:
        nlp.to_disk(draft)
        check_target(folder, overwrite=overwrite)

"""Laying out a project folder for someone who has the plugin but no checkout."""

import shutil
from pathlib import Path

from spacy_cner.errors import CnerError
from spacy_cner.io.paths import exists, is_dir, is_file

PARTS = ("project.yml", "configs", "assets")


def lay_out(folder: Path) -> None:
    package = Path(__file__).parents[1]
    # setup.py copies the parts into a wheel; an editable install has them in the checkout.
    source = package / "project" if is_dir(package / "project") else package.parent
    if taken := [part for part in PARTS if exists(folder / part)]:
        raise CnerError(f"{folder} already has {', '.join(taken)}. Name another folder.")
    folder.mkdir(parents=True, exist_ok=True)
    for part in PARTS:
        # Contents only: a read-only install must not give a read-only project.
        for file in [source / part, *(source / part).rglob("*")]:
            if is_file(file):
                target = folder / file.relative_to(source)
                target.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(file, target)

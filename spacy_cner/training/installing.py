"""Installing a pipeline's wheel, without losing one that was trained on real notes."""

import json
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

from spacy.util import get_package_path, is_package

from spacy_cner.errors import CnerError
from spacy_cner.training.meta import read_meta, real_corpora
from spacy_cner.training.packaging import pip


def install(wheel: Path, name: str, *, replace: bool) -> dict[str, Any]:
    """Install into the running Python, and return the pipeline's meta."""
    try:
        with ZipFile(wheel) as archive:
            meta = json.loads(archive.read(f"{name}/meta.json"))
    except BadZipFile, KeyError:
        raise CnerError(f"{wheel}: not a wheel of {name}.") from None
    if is_package(name) and not replace:
        lost = real_corpora(read_meta(get_package_path(name))) - real_corpora(meta)
        if lost:
            raise CnerError(
                f"The installed {name} was trained on {', '.join(sorted(lost))}, so it was kept. "
                f"The new one is {wheel}. To install it beside the old one, add --vars.name "
                "zh_another_name to the workflow; to replace the old one, add --vars.replace true."
            )
    pip("install", wheel, "--force-reinstall")
    return meta

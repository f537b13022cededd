"""What a pipeline's meta.json says of the corpora that trained it."""

import json
from pathlib import Path
from typing import Any

from spacy_cner.io.decoding import read_text

KEY = "cner"
# Stands for the data of a pipeline that the workflow did not train, which may well be private.
UNRECORDED = {
    "name": "unrecorded",
    "title": "an unrecorded corpus",
    "publisher": "",
    "terms": "Unknown",
    "synthetic": False,
    "sources": [],
}


def read_meta(folder: Path) -> dict[str, Any]:
    return json.loads(read_text(folder / "meta.json", "utf-8"))


def corpora_of(meta: dict[str, Any]) -> list[dict[str, Any]]:
    """Each corpus.json that went into the pipeline, the latest last."""
    return meta.get(KEY, {}).get("corpora", [UNRECORDED])


def real_corpora(meta: dict[str, Any]) -> set[str]:
    return {corpus["name"] for corpus in corpora_of(meta) if not corpus["synthetic"]}

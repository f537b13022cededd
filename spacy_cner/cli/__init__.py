"""Thin commands. Every `spacy` command imports this, so each imports its work when it runs."""

from spacy_cner.cli import (
    annotate,
    convert,
    evaluate,
    link,
    linker,
    prepare,
    select,
    training,
    workflow,
)
from spacy_cner.cli.app import cner

__all__ = [
    "annotate",
    "cner",
    "convert",
    "evaluate",
    "link",
    "linker",
    "prepare",
    "select",
    "training",
    "workflow",
]

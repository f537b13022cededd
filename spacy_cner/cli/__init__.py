"""Thin commands. Every `spacy` command imports this, so each imports its work when it runs."""

from . import annotate, convert, evaluate, prepare, training, workflow
from .app import cner

__all__ = ["annotate", "cner", "convert", "evaluate", "prepare", "training", "workflow"]

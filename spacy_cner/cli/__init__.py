"""Thin commands. Every `spacy` command imports this, so each imports its work when it runs."""

from .app import cner

__all__ = ["cner"]

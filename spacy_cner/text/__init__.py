"""Normalising, windows and lexicon matching."""

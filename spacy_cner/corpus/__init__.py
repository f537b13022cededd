"""Corpus files in, records and DocBins out."""

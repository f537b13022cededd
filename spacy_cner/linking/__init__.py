"""Linking mentions to the codes of a table. Knows nothing of spaCy.

A mention goes one way: words (`words`) → candidate names (`search`, `memory`) → alignment with each
(`alignment`) → a probability, by a formula (`likeness`) or by what was learned from past coding
(`differences`, `rivals`, `trees`). Drugs are matched exactly instead (`drugs`).
"""

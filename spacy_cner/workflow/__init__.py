"""The steps of `spacy project run all` that follow pretraining."""

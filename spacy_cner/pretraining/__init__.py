"""The lexicon, vectors and language model that training starts from."""

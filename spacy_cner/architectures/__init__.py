"""Registered Thinc layers: text to tensors, saving and loading."""

"""PyTorch modules and their CPU kernels. Nothing here knows of spaCy."""

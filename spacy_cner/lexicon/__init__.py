"""Terms, their sources, matching and cross-fitting."""

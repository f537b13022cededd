"""One reader a format. Each has `recognises(source)` and `read(source)`."""

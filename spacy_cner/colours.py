"""A colour for each label, for displaCy (through an entry point) and for our own pages."""

import zlib

# Light enough for black text.
COLOURS = {
    "DISEASE": "#ffb0a8",
    "SYMPTOM": "#ffd59a",
    "ANATOMY": "#b9e6a5",
    "DRUG": "#a6cfff",
    "OPERATION": "#d9b8f7",
    "IMAGING": "#93e5dc",
    "LAB": "#f7ee8a",
    "EXAM": "#c9d2dc",
    "TREATMENT": "#fbbde3",
}


def colour_of(label: str) -> str:
    """Any other label gets a hue of its own, the same on every page."""
    return COLOURS.get(label.upper()) or f"hsl({zlib.crc32(label.encode()) % 360},65%,82%)"

"""A colour for each label, for displaCy (through an entry point) and for our own pages."""

import zlib

from spacy_cner.text.label_names import usual_name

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
    "REGIMEN": "#c3c6ff",
    "ENDOSCOPY": "#a9e8c6",
    "MARKER": "#e3d3ae",
}


def colour_of(label: str) -> str:
    """Return a label's colour. An unlisted label gets a hue that is the same on every page."""
    listed = COLOURS.get(usual_name(label).upper())
    return listed or f"hsl({zlib.crc32(label.encode()) % 360},65%,82%)"

"""Showing entities in displaCy with their assertions."""

from collections.abc import Iterable
from html import escape
from typing import Any

from spacy import displacy
from spacy.tokens import Doc

from spacy_cner.colours import colour_of
from spacy_cner.pipeline.attributes import ASSERTION

# displaCy writes a colour into `background: …;`, so further declarations can follow it.
_DENIED = "#eee; color: #555; text-decoration: line-through"
_QUALIFIED = "transparent; box-shadow: inset 0 0 0 3px {colour}"


def render(docs: Doc | Iterable[Doc], **settings: Any) -> str:
    """Return `displacy.render(docs, style="ent", **settings)`, with the assertions shown.

    A denied entity is grey and struck through. Any other that is not `present` is outlined and not
    filled. Both have the assertion after their label.
    """
    colours = settings.get("options", {}).get("colors", {})
    colours = {label.upper(): colour for label, colour in colours.items()}
    parsed = []
    for doc in [docs] if isinstance(docs, Doc) else docs:
        parsed.append(displacy.parse_ents(doc, settings.get("options", {})))
        for shown, entity in zip(parsed[-1]["ents"], doc.ents, strict=True):
            label, assertion = entity.label_, ASSERTION.get(entity)
            look = colours.get(label.upper()) or colour_of(label)
            if assertion not in (None, "present"):
                look = _DENIED if assertion == "absent" else _QUALIFIED.format(colour=look)
                label = f"{label} · {assertion}"
            # displaCy escapes the text, but not labels or codes.
            shown.update(kb_id=escape(shown["kb_id"]), kb_url=escape(shown["kb_url"]))
            shown["params"] = {"label": escape(label), "bg": look}
    return displacy.render(parsed, style="ent", manual=True, **settings)

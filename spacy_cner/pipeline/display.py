"""Showing entities in displaCy with their assertions."""

from collections.abc import Iterable
from html import escape
from typing import Any

from spacy import displacy
from spacy.displacy.templates import TPL_ENT
from spacy.tokens import Doc, Span

from spacy_cner.colours import colour_of
from spacy_cner.pipeline.attributes import ASSERTION
from spacy_cner.pipeline.nesting import nested_ents

# displaCy writes a colour into `background: …;`, so further declarations can follow it.
_DENIED = "#eee; color: #555; text-decoration: line-through"
_QUALIFIED = "transparent; box-shadow: inset 0 0 0 3px {colour}"


def render(docs: Doc | Iterable[Doc], **settings: Any) -> str:
    """Return `displacy.render(docs, style="ent", **settings)`, with the assertions shown.

    A denied entity is grey and struck through. Any other that is not `present` is outlined and not
    filled. Both have the assertion after their label. Inner entities are drawn inside their own.
    """
    options = settings.get("options", {})
    colours = {label.upper(): colour for label, colour in options.get("colors", {}).items()}
    chosen = options.get("ents") and {label.upper() for label in options["ents"]}
    parsed = []
    for doc in [docs] if isinstance(docs, Doc) else docs:
        parsed.append(displacy.parse_ents(doc, options))
        families: list[list[Span]] = []
        for span, outer in nested_ents(doc):
            if outer is None:
                families.append([span])
            elif not chosen or span.label_.upper() in chosen:
                families[-1].append(span)
        for shown, (entity, *inner) in zip(parsed[-1]["ents"], families, strict=True):
            # displaCy escapes the text, but not labels or codes.
            shown.update(kb_id=escape(shown["kb_id"]), kb_url=escape(shown["kb_url"]))
            shown["params"] = _parameters(entity, inner, colours)
    return displacy.render(parsed, style="ent", manual=True, **settings)


def _parameters(entity: Span, inner: list[Span], colours: dict[str, str]) -> dict[str, str]:
    """What fills displaCy's template. Of inner entities that cross, the first is drawn."""
    label, assertion = entity.label_, ASSERTION.get(entity)
    look = colours.get(label.upper()) or colour_of(label)
    if assertion not in (None, "present"):
        look = _DENIED if assertion == "absent" else _QUALIFIED.format(colour=look)
        label = f"{label} · {assertion}"
    pieces: list[str] = []
    text, done = entity.text, 0
    for index, span in enumerate(inner):
        if (start := span.start_char - entity.start_char) >= done:
            held = [other for other in inner[index + 1 :] if other.end <= span.end]
            mark = TPL_ENT.format(**_parameters(span, held, colours), kb_link="")
            pieces += escape(text[done:start]), mark.strip()
            done = span.end_char - entity.start_char
    return {"label": escape(label), "bg": look, "text": "".join(pieces) + escape(text[done:])}

"""Annotated notes as one offline HTML page."""

from html import escape

from spacy_cner.annotate.entities import Annotated
from spacy_cner.annotate.fields import Mention
from spacy_cner.evaluation.markup import STYLE, highlight
from spacy_cner.text.entity import Entity

HEAD = f"""<!DOCTYPE html>
<html lang="zh"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Annotated notes</title>
<style>{STYLE}
body {{ font: 16px system-ui, sans-serif; max-width: 60em; margin: 1em auto; padding: 0 1em; }}
section {{ border-top: 1px solid #ccc; content-visibility: auto;
  contain-intrinsic-size: auto 20em; }}
h2 {{ font-size: 14px; color: #555; }}
h2 span {{ font-weight: normal; margin-left: 1em; }}
.note mark[data-remark^="absent"] {{ text-decoration: line-through; }}
.note mark[data-label][data-remark]::after {{ display: inline-block; white-space: normal;
  font-size: 11px; vertical-align: 1px; content: attr(data-label) " · " attr(data-remark); }}
</style></head><body>
<p lang="en">After each entity stand its label, its assertion unless that is “present”, its details
and its code. Absent entities are struck through. Point at one for its confidence.</p>
"""
FOOT = "</body></html>\n"


def section(result: Annotated, own: dict[str, object], attributes: list[str]) -> str:
    """A note under its id and its `own` fields. Each entity shows its `attributes` too."""
    remarks = {
        Entity(e["start"], e["end"], e["label"], e["confidence"]): _remark(e, attributes)
        for e in result.ents
    }
    about = "".join(f"<span>{escape(f'{k}: {v}')}</span>" for k, v in own.items() if v)
    text = highlight(result.note.text, remarks, remarks)
    return f"<section><h2>{escape(result.note.id)}{about}</h2>{text}</section>\n"


def _remark(mention: Mention, attributes: list[str]) -> str:
    parts = [] if mention["assertion"] in (None, "present") else [mention["assertion"]]
    if mention["details"] or attributes:
        values = mention["details"] | {name: mention[name] for name in attributes}
        parts += [f"{name} {_shown(value)}" for name, value in values.items() if value is not None]
    if mention["code"]:
        parts.append(" ".join(dict.fromkeys(filter(None, [mention["code"], mention["code_name"]]))))
    return ", ".join(parts)


def _shown(value: object) -> str:
    if isinstance(value, list):
        return (
            " × ".join(map(_shown, value))
            if all(type(v) in (int, float) for v in value)
            else str(value)
        )
    return f"{value:.12g}" if isinstance(value, float) else str(value)

"""Outputs with one entry a note: JSON Lines and HTML."""

import json
from collections.abc import Callable, Iterator
from html import escape
from pathlib import Path

from spacy_cner.annotate.entities import Annotated
from spacy_cner.evaluation.markup import STYLE, highlight
from spacy_cner.text.entity import Entity

Parts = Callable[[], Iterator[bytes]]

# Valid in JSON, but many readers would end the line there.
_LINE_BREAKS = {"\x85": "\\u0085", "\u2028": "\\u2028", "\u2029": "\\u2029"}

_PAGE = f"""<!DOCTYPE html>
<html lang="zh"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Annotated notes</title>
<style>{STYLE}
body {{ font: 16px system-ui, sans-serif; max-width: 60em; margin: 1em auto; padding: 0 1em; }}
section {{ border-top: 1px solid #ccc; content-visibility: auto;
  contain-intrinsic-size: auto 20em; }}
h2 {{ font-size: 14px; color: #555; }}
.note mark[data-remark^="absent"] {{ text-decoration: line-through; }}
.note mark[data-remark^="possible"], .note mark[data-remark^="history"],
.note mark[data-remark^="family"] {{ text-decoration: underline dotted; }}
</style></head><body>
<p lang="en">Struck through: absent. Dotted: possible, history or family.
Point at an entity for its confidence, assertion and section.</p>
"""


def concatenate(parts: Parts, path: Path, before: bytes = b"", after: bytes = b"") -> None:
    with path.open("wb") as file:
        file.write(before)
        file.writelines(parts())
        file.write(after)


def render_jsonl(notes: list[Annotated]) -> bytes:
    records = ({"id": note.id, "ents": [ent._asdict() for ent in note.ents]} for note in notes)
    lines = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)
    for character, escaped in _LINE_BREAKS.items():
        lines = lines.replace(character, escaped)
    return lines.encode("utf-8")


def render_html(notes: list[Annotated]) -> bytes:
    return "".join(map(_section, notes)).encode("utf-8")


def _section(note: Annotated) -> str:
    remarks = {
        Entity(e.start, e.end, e.label, e.confidence): ", ".join(
            filter(None, [e.assertion, e.section])
        )
        for e in note.ents
    }
    return (
        f"<section><h2>{escape(note.id)}</h2>{highlight(note.text, remarks, remarks)}</section>\n"
    )


def join_html(parts: Parts, path: Path) -> None:
    concatenate(parts, path, _PAGE.encode("utf-8"), b"</body></html>\n")

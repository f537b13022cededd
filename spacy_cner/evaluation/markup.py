"""Text with its mentions highlighted, as HTML."""

from collections.abc import Iterable, Mapping
from html import escape

from spacy_cner.colours import colour_of
from spacy_cner.text.entity import Entity

# Labels are drawn by CSS, so selecting or searching the page meets only the text itself.
# U+2060 keeps a label on the line of its mention's last character.
STYLE = """
.note { white-space: pre-wrap; overflow-wrap: anywhere; line-height: 2;
  text-autospace: no-autospace; }
.note mark { color: #111; border-radius: 3px; padding: 2px 0; print-color-adjust: exact; }
.note mark mark { padding: 0; box-shadow: 0 0 0 1px #fff; }
.note mark[data-label]::after { content: "\\2060" attr(data-label); white-space: nowrap;
  font: 600 9px/1 system-ui, sans-serif; padding: 0 3px; vertical-align: 2px; color: #333; }
"""


def highlight(
    text: str, mentions: Iterable[Entity], remarks: Mapping[Entity, str] | None = None
) -> str:
    """One element that shows the text as typed, given `STYLE`. Mentions may nest or cross.

    A mention's remark goes in its tooltip and its `data-remark` attribute.
    """
    remarks = remarks or {}
    opening: dict[int, list[Entity]] = {}
    edges: set[int] = set()
    for mention in mentions:
        if mention.start < mention.end:
            opening.setdefault(mention.start, []).append(mention)
            edges.update((mention.start, mention.end))

    parts = ['<div class="note" lang="zh">']
    stack: list[Entity] = []
    done = 0
    for edge in sorted(edges):
        parts.append(escape(text[done:edge]))
        done = edge
        starting = opening.get(edge, [])
        # Elements cannot cross, so a mention that outlasts the one around it is reopened.
        while any(mention.end == edge for mention in stack):
            parts.append("</mark>")
            if (closed := stack.pop()).end > edge:
                starting.append(closed)
        for mention in sorted(starting, key=lambda mention: -mention.end):
            ends_here = all(outer.end >= mention.end for outer in stack)
            parts.append(_open_tag(mention, remarks.get(mention), labelled=ends_here))
            stack.append(mention)
    parts.append(f"{escape(text[done:])}</div>")
    return "".join(parts)


def _open_tag(mention: Entity, remark: str | None, labelled: bool) -> str:
    confidence = None if mention.confidence is None else f"confidence {mention.confidence:.2f}"
    attributes = {
        "style": f"background:{colour_of(mention.label)}",
        "title": ", ".join(filter(None, [mention.label, confidence, remark])),
        "data-label": mention.label if labelled else None,
        "data-remark": remark,
    }
    pairs = " ".join(f'{name}="{escape(value)}"' for name, value in attributes.items() if value)
    return f"<mark {pairs}>"

"""What a browser would not show of a text: character references, tags and invisible characters.

An edit is (start, end, replacement), and edits come in order. No pattern reads past the next
place at which it could start, so time is linear.
"""

import html
import re
from collections.abc import Iterator

Edit = tuple[int, int, str]

# A reference may have been escaped again, as &amp;nbsp;.
_REFERENCE = re.compile(r"&(?:amp;)*+(#?[a-z0-9]{1,31}+;|nbsp)?", re.I | re.A)
_ATTRIBUTE = r"""\s++[a-z][\w:.-]*+(?:\s*+=\s*+(?:"[^"<>]*+"|'[^'<>]*+'|[^\s"'<>]++))?+"""
_TAG = re.compile(
    r"<(?:(?P<hidden>style|script|title)\b(?:(?!</?(?P=hidden)).)*+</(?P=hidden)\s*+>"
    r"|!--(?:(?!<!--|-->).)*+-->|(?:\?xml|!doctype|!\[(?:if|endif))[^<>]*+>"
    rf"|(?P<closes>/?)(?P<name>[a-z][\w:.-]*+)(?P<attributes>(?:{_ATTRIBUTE})*+)\s*+/?>)",
    re.I | re.A | re.DOTALL,
)
_CLOSED = re.compile(r"</([a-z][\w:.-]*+)>", re.I | re.A)
_SPACE = re.compile(r"\s*+")
_INLINE = "a b big em font i img ins label mark s small span strong sub sup u wbr"
_BLOCK = "body div h1 h2 h3 h4 h5 h6 head hr html li meta ol p pre table tbody thead ul"
# What an opening and a closing tag show. An empty line is a boundary, and a line break may be.
_SHOWN = {
    **dict.fromkeys(_INLINE.split(), ("", "")),
    **dict.fromkeys(_BLOCK.split(), ("\n", "\n")),
    "br": ("\n", "\n"),
    "tr": ("\n", "\n"),
    "td": ("", "\t"),
    "th": ("", "\t"),
    "sup": ("^", ""),  # 10<sup>9</sup> is not 109
}
_UNSEEN = re.compile(
    "[\0-\x08\x0e-\x1b\x7f\xad\u034f\u061c\u180e\u200b-\u200f\u202a-\u202e\u2060-\u206f"
    "\ufe00-\ufe0f\ufeff\U000e0000-\U000e01ef]"
)
_INVISIBLE = re.compile(f"{_UNSEEN.pattern}+|\r\r?(?=\n)")


def may_hide(text: str) -> bool:
    """False if none of the functions below has anything to edit."""
    return "&" in text or "<" in text or "\r" in text or bool(_UNSEEN.search(text))


def references(text: str) -> Iterator[Edit]:
    for match in _REFERENCE.finditer(text) if "&" in text else ():
        name = match[1] or ""
        # Some systems export everything in capitals: &NBSP;.
        shown = (html.unescape(f"&{spelling}") for spelling in (name, name.lower()))
        if char := next((char for char in shown if len(char) == 1), "") if name else "":
            yield *match.span(), char
        elif (end := match.end() - len(name)) > match.start() + 1:
            yield match.start(), end, "&"


def tags(text: str) -> Iterator[Edit]:
    """Doctors also write <CT> and <现病史>, so a name that HTML lacks needs more evidence."""
    if "<" not in text:
        return
    closed = {name.lower() for name in _CLOSED.findall(text)}
    for match in _TAG.finditer(text):
        name, (start, end) = (match["name"] or "").lower(), match.span()
        if name in _SHOWN:
            shown = _SHOWN[name][bool(match["closes"])]
            if shown.isspace() or name in ("td", "th"):  # the source's own layout is not shown
                end = _SPACE.match(text, end).end()  # type: ignore[union-attr]
            yield start, end, shown
        elif not name or ":" in name:  # comments, and Word's <o:p>
            yield start, end, ""
        elif name in closed or "=" in match["attributes"]:
            yield start, end, "\n"


def past_closing_tag(text: str, start: int, end: int) -> int:
    """`end`, after the close of a subscript or superscript that text[start:end] opens."""
    if (match := _CLOSED.match(text, end)) and (name := match[1].lower()) in ("sub", "sup"):
        inside = [t for t in _TAG.finditer(text, start, end) if (t["name"] or "").lower() == name]
        if inside and not inside[-1]["closes"]:
            return match.end()
    return end


def invisible(text: str) -> Iterator[Edit]:
    """Zero-width and control characters, and the first half of a Windows line break."""
    return ((*match.span(), "") for match in _INVISIBLE.finditer(text))

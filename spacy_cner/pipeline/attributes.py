"""The attributes that our components set under `span._`.

Each is registered when a component that sets it is made, as `cner_<name>`, and as `<name>` too
unless other code has taken that name. Values lie in `doc.user_data` under spaCy's own form of key,
so DocBins, `Doc.from_docs`, `Span.as_doc` and `Doc.to_json` carry them.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from spacy.tokens import Doc, Span

from spacy_cner.text.entity import Offsets


def stored_under(name: str, offsets: Offsets) -> Any:
    """The key in `doc.user_data` of `span._.<name>`. Going there directly is much quicker."""
    return ("._.", name, *offsets)


@dataclass(frozen=True)
class SpanAttribute:
    """`default` makes the value of a span that no component has marked."""

    name: str
    default: Callable[[], Any] = lambda: None

    def __reduce__(self) -> str:
        # spaCy pickles extensions for its child processes, where they must be these same objects.
        return self.name.upper()

    def register(self) -> None:
        for name in (self.name, f"cner_{self.name}"):
            if not Span.has_extension(name):
                Span.set_extension(name, getter=self.get, setter=self.set)

    @property
    def stored_name(self) -> str:
        """The plain name, unless it is another's in this process."""
        extension = Span.get_extension(self.name)
        return self.name if extension is None or extension[2] == self.get else f"cner_{self.name}"

    def get(self, span: Span) -> Any:
        (value,) = self.read(span.doc, [(span.start_char, span.end_char)])
        return value

    def set(self, span: Span, value: Any) -> None:
        offsets = span.start_char, span.end_char
        span.doc.user_data.pop(stored_under(f"cner_{self.name}", offsets), None)
        self.write(span.doc, [offsets], [value])

    def read(self, doc: Doc, places: Iterable[Offsets]) -> list[Any]:
        data, plain, prefixed = doc.user_data, self.stored_name, f"cner_{self.name}"
        found = (
            data.get(stored_under(plain, place), data.get(stored_under(prefixed, place)))
            for place in places
        )
        return [self.default() if value is None else value for value in found]

    def write(self, doc: Doc, places: Iterable[Offsets], values: Iterable[Any]) -> None:
        name = self.stored_name
        keys = (stored_under(name, place) for place in places)
        doc.user_data.update(zip(keys, values, strict=True))


class _Confidence(SpanAttribute):
    """Read by label too, or another component's span at the same place would share our value."""

    def get(self, span: Span) -> float | None:
        offsets = span.start_char, span.end_char
        return span.doc.user_data.get(stored_under(f"confidence:{span.label_}", offsets))

    def set(self, span: Span, value: float | None) -> None:
        offsets = span.start_char, span.end_char
        # `Doc.from_json` sets it through a span with no label, which stands for the entity there.
        label = span.label_ or next((e.label_ for e in span.ents if len(e) == len(span)), "")
        span.doc.user_data[stored_under(f"confidence:{label}", offsets)] = value
        span.doc.user_data[stored_under(self.stored_name, offsets)] = value  # for `Doc.to_json`


CONFIDENCE = _Confidence("confidence")
SECTION = SpanAttribute("section")
ASSERTION = SpanAttribute("assertion")
DETAILS = SpanAttribute("details", dict)
CODES = SpanAttribute("codes", list)
ATTRIBUTES = (CONFIDENCE, SECTION, ASSERTION, DETAILS, CODES)


def register_attributes() -> None:
    """Register every attribute, for a process that reads stored documents and loads no pipeline."""
    for attribute in ATTRIBUTES:
        attribute.register()

"""The attributes that our components set under `span._`.

Each is registered when a component that sets it is made, as `cner_<name>`, and as `<name>` too
unless other code has taken that name. Values lie in `doc.user_data` under spaCy's own form of key,
so DocBins, `Doc.from_docs`, `Span.as_doc` and `Doc.to_json` carry them. That key has no label, so
where two labels share their offsets, a span that needs a value of its own has it under
`<name>:<label>`.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import chain
from typing import Any

from spacy.tokens import Doc, Span

from spacy_cner.text.entity import NESTED_KEY, Entity, Offsets

_EXTENSION = "._."


def stored_under(name: str, offsets: Offsets) -> Any:
    """The key in `doc.user_data` of `span._.<name>`. Going there directly is much quicker."""
    return _EXTENSION, name, offsets[0], offsets[1]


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
        data, offsets = span.doc.user_data, (span.start_char, span.end_char)
        if (own := self._own_key(offsets, span.label_)) in data:
            return self.default() if data[own] is None else data[own]
        (value,) = self.read(span.doc, [offsets])
        return value

    def set(self, span: Span, value: Any) -> None:
        offsets = span.start_char, span.end_char
        if self._own_key(offsets, span.label_) in span.doc.user_data:
            self.write_own(span.doc, offsets, span.label_, value)
            return
        span.doc.user_data.pop(stored_under(f"cner_{self.name}", offsets), None)
        self.write(span.doc, [offsets], [value])

    def _own_key(self, offsets: Offsets, label: str) -> Any:
        return stored_under(f"{self.name}:{label}", offsets)

    def write_own(self, doc: Doc, offsets: Offsets, label: str, value: Any) -> None:
        """Set the value of one label's span, and not of others at the same offsets."""
        doc.user_data[self._own_key(offsets, label)] = value

    def keep_apart(self, doc: Doc, offsets: Offsets, label: str) -> None:
        """Let one label's span keep its value, whatever is then written for its offsets."""
        doc.user_data.setdefault(self._own_key(offsets, label), *self.read(doc, [offsets]))

    def read(self, doc: Doc, places: Iterable[Offsets]) -> list[Any]:
        """The values kept by offsets alone."""
        data: dict[Any, Any] = doc.user_data
        plain, prefixed = self.stored_name, f"cner_{self.name}"
        found = [
            data[key]
            if (key := (_EXTENSION, plain, start, end)) in data
            else data.get((_EXTENSION, prefixed, start, end))
            for start, end in places
        ]
        return [self.default() if value is None else value for value in found]

    def write(self, doc: Doc, places: Iterable[Offsets], values: Iterable[Any]) -> None:
        name = self.stored_name
        keys: list[Any] = [(_EXTENSION, name, start, end) for start, end in places]
        doc.user_data.update(zip(keys, values, strict=True))


class _Confidence(SpanAttribute):
    """Read by label too, or another component's span at the same place would share our value."""

    def get(self, span: Span) -> float | None:
        offsets = span.start_char, span.end_char
        return span.doc.user_data.get(self._own_key(offsets, span.label_))

    def set(self, span: Span, value: float | None) -> None:
        offsets = span.start_char, span.end_char
        self.write_own(span.doc, offsets, span.label_ or _label_at(span), value)
        self.write(span.doc, [offsets], [value])  # for `Doc.to_json`

    def write_all(self, doc: Doc, spans: Iterable[Span], entities: Iterable[Entity]) -> None:
        """Give each span its entity's confidence. Of two at one place, JSON gets the first's."""
        data, name = doc.user_data, self.stored_name
        plain: dict[Any, float] = {}
        for span, entity in zip(spans, entities, strict=True):
            if entity.confidence is not None:
                offsets, value = (span.start_char, span.end_char), float(entity.confidence)
                data[self._own_key(offsets, entity.label)] = value
                plain.setdefault(stored_under(name, offsets), value)
        data.update(plain)


def _label_at(span: Span) -> str:
    """`Doc.from_json` sets values through a span with no label, meaning the entity there."""
    entities = chain(span.ents, span.doc.spans.get(NESTED_KEY, ()))
    return next((e.label_ for e in entities if (e.start, e.end) == (span.start, span.end)), "")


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

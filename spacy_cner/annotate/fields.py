"""What is written of each entity, whether by the command, by Spark or by `to_table`."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pyarrow as pa
from spacy.tokens import Doc, Span

from spacy_cner.errors import CnerError
from spacy_cner.io.columns import fold_name
from spacy_cner.io.export import as_json
from spacy_cner.pipeline.attributes import (
    ASSERTION,
    CODES,
    CONFIDENCE,
    DETAILS,
    SECTION,
    SpanAttribute,
)
from spacy_cner.pipeline.nesting import nested_ents
from spacy_cner.pipeline.values.keys import DETAIL_TYPES

# An entity as a line of JSON Lines holds it. Offsets count characters, with an exclusive end.
type Mention = dict[str, Any]

_ARROW: dict[object, pa.DataType] = {
    str: pa.string(),
    float: pa.float64(),
    bool: pa.bool_(),
    list[float]: pa.list_(pa.float64()),
}
_DETAILS = pa.struct({name: _ARROW[kind] for name, kind in DETAIL_TYPES.items()})
_CODE = pa.struct({"code": pa.string(), "name": pa.string(), "score": pa.float64()})
_ALWAYS = {
    "text": pa.string(),
    "label": pa.string(),
    "start": pa.int32(),
    "end": pa.int32(),
    "confidence": pa.float64(),
    "assertion": pa.string(),
    "section": pa.string(),
    "details": _DETAILS,
    "code": pa.string(),
    "code_name": pa.string(),
    "codes": pa.list_(_CODE),
    "inside": pa.string(),
}


def unique(names: Sequence[str], taken: Sequence[str], prefix: str) -> list[str]:
    """Names for more columns, with `prefix` before each that a column has in any letter case."""
    found = list(taken)
    for name in names:
        while fold_name(name) in map(fold_name, found):
            name = prefix + name
        found.append(name)
    return found[len(taken) :]


@dataclass(frozen=True)
class Fields:
    """The choice of entities, and of fields beyond the usual ones.

    spans: a key of `doc.spans`, whose spans are written in place of `doc.ents` and the inner
        entities of those.
    context: how many characters on each side of an entity go in the field `context`.
    attributes: names under `span._`.
    outermost: whether to leave out inner entities.
    """

    spans: str | None = None
    context: int | None = None
    attributes: tuple[str, ...] = ()
    outermost: bool = False

    def __post_init__(self) -> None:
        if self.context is not None and self.context < 0:
            raise CnerError("The context is a number of characters, 0 or more.")

    @cached_property
    def attribute_columns(self) -> dict[str, str]:
        """Each attribute's name, by the name of its column."""
        taken = ["id", "row", "patient", "context", *_ALWAYS, *DETAIL_TYPES]
        return dict(zip(unique(self.attributes, taken, "ent_"), self.attributes, strict=True))

    @cached_property
    def _struct(self) -> pa.StructType:
        texts = ["context"] * (self.context is not None) + list(self.attribute_columns)
        return pa.struct(_ALWAYS | dict.fromkeys(texts, pa.string()))

    def check_attributes(self) -> None:
        """Call once the pipeline is loaded, as its components register their attributes."""
        for name in self.attributes:
            if not Span.has_extension(name):
                raise CnerError(f"No component of the pipeline sets span._.{name}.")

    def lacks_spans(self, keys: Sequence[str]) -> str | None:
        """What to say if the keys found in `doc.spans` do not include the one asked for."""
        if self.spans is None or self.spans in keys:
            return None
        found = ", ".join(map(repr, sorted(set(keys)))) or "none"
        return f"The pipeline sets no doc.spans[{self.spans!r}]. Keys found: {found}."

    def mentions(self, doc: Doc, text: str) -> list[Mention]:
        found = nested_ents(doc, self.spans)
        if self.outermost:
            found = [(span, outer) for span, outer in found if outer is None]
        spans = [span for span, _ in found]
        places = [(span.start_char, span.end_char) for span in spans]
        # To look for what no component has set would cost time for every entity.
        names = {key[1] for key in doc.user_data if type(key) is tuple and len(key) == 4}
        by_label = {name.partition(":")[0] for name in names if type(name) is str and ":" in name}

        def read(attribute: SpanAttribute) -> list[Any]:
            if attribute.name in by_label:
                return list(map(attribute.get, spans))
            if attribute.name in names or f"cner_{attribute.name}" in names:
                return attribute.read(doc, places)
            return [attribute.default()] * len(places)

        stored = map(read, (ASSERTION, SECTION, DETAILS, CODES))
        mentions = []
        for (span, outer), (start, end), assertion, section, details, codes in zip(
            found, places, *stored, strict=True
        ):
            confidence, code = CONFIDENCE.get(span), span.kb_id_ if span.kb_id else None
            mention = {
                "text": text[start:end],
                "label": span.label_,
                "start": start,
                "end": end,
                "confidence": None if confidence is None else round(float(confidence), 4),
                "assertion": assertion,
                "section": section,
                "details": details,
                "code": code,
                "code_name": code and next((c["name"] for c in codes if c["code"] == code), None),
                "codes": codes,
                "inside": None if outer is None else text[outer.start_char : outer.end_char],
            }
            if self.context is not None:
                mention["context"] = text[max(start - self.context, 0) : end + self.context]
            for column, name in self.attribute_columns.items():
                mention[column] = _plain(span._.get(name))
            mentions.append(mention)
        return mentions

    def columns(self, mentions: list[Mention]) -> dict[str, pa.Array]:
        """Typed columns, with one for each detail. An attribute that is no string is JSON."""
        if self.attributes:
            mentions = [m | {c: _text(m[c]) for c in self.attribute_columns} for m in mentions]
        columns: dict[str, pa.Array] = {}
        for field, array in zip(
            self._struct, pa.array(mentions, self._struct).flatten(), strict=True
        ):
            if field.name == "details":
                columns |= dict(zip(DETAIL_TYPES, array.flatten(), strict=True))
            else:
                columns[field.name] = array
        return columns


def _plain(value: Any) -> Any:
    """Another component's value as JSON can hold it, the same in every process."""

    def convert(other: Any) -> Any:
        if isinstance(other, set | frozenset):
            return sorted(other, key=str)
        return other.tolist() if hasattr(other, "tolist") else str(other)

    return json.loads(json.dumps(value, default=convert), parse_constant=lambda name: None)


def _text(value: Any) -> str | None:
    return value if value is None or isinstance(value, str) else as_json(value)

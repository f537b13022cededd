"""Reading what follows a drug's name, part by part, until something else stands in the way."""

from dataclasses import dataclass, field

from spacy_cner.pipeline.values import order_patterns as patterns
from spacy_cner.pipeline.values.numerals import qualify
from spacy_cner.pipeline.values.records import REGIMEN, Mention, Value
from spacy_cner.pipeline.values.spelling import Speller
from spacy_cner.pipeline.values.vocabulary import Vocabulary

_MAX_PARTS = 40
_LABELS = {"dose": "DOSE", "route": "ROUTE", "frequency": "FREQUENCY", "duration": "DURATION"}


@dataclass(slots=True, eq=False)
class Order:
    """One drug, under one name or two, and what was read after it, up to `end`."""

    names: list[Mention]
    end: int
    values: list[Value] = field(default_factory=list)
    # The other parts of `ORDER_PART` that were met, each with the count of values before it.
    parts: dict[str, int] = field(default_factory=dict)
    days: str = ""
    is_solvent: bool = False
    leading_route: Value | None = None
    # The order before it in a list, and the text that joins the two.
    previous: Order | None = None
    joiner: str = ""
    combined: bool = False  # joined by + or 联合

    @property
    def drugs(self) -> list[Mention]:
        """The names that can have a dose."""
        return [name for name in self.names if name.label != REGIMEN]

    def labelled(self, label: str) -> list[Value]:
        return [value for value in self.values if value.label == label]

    def follows(self, part: str, value: Value) -> bool:
        """Whether the value stands after such a part."""
        return part in self.parts and self.parts[part] <= self.values.index(value)


class OrderReader:
    def __init__(self, vocabulary: Vocabulary, speller: Speller) -> None:
        compile = vocabulary.compile
        self._spell = speller.spell
        self._part = compile(patterns.ORDER_PART)
        self._clause_end = compile(patterns.CLAUSE_END)
        self._other_drug = compile(patterns.OTHER_DRUG)
        self._at_next_drug = compile(patterns.AT_NEXT_DRUG)
        self._next_dose = compile(patterns.NEXT_DOSE)
        self._in_name = compile(patterns.DOSE_IN_NAME)
        self._numbered = compile(patterns.NUMBERED_DRUG)
        self._before_alias = compile(patterns.BEFORE_ALIAS)
        self._after_alias = compile(patterns.AFTER_ALIAS)

    def alias_end(self, text: str, drug: Mention, following: Mention) -> int | None:
        """Return the end of the brackets, if they hold nothing but the drug's other name."""
        if self._before_alias.fullmatch(text, drug.end, following.start):
            found = self._after_alias.match(text, following.end)
            return found.end() if found else None
        return None

    def read(self, text: str, order: Order, limit: int) -> None:
        """Fill an order from its `end` on. The next test or drug starts at `limit`."""
        start = order.end
        if len(order.names) == 1 and not self._numbered.match(text, start):
            # The recogniser may have taken the dose, or a part of it, into the name.
            inner = self._in_name.search(text, order.names[0].start + 2, min(limit, start + 12))
            order.end = min(inner.start(), start) if inner else start
        self._walk(text, order, limit)
        order.end = max(order.end, start)
        while "respectively" in order.parts and (
            more := self._next_dose.match(text, order.end, limit)
        ):
            details = self._spell("DOSE", more["dose"]) or {}
            order.values.append(Value(*more.span("dose"), "DOSE", details))
            order.end = more.end()

    def _walk(self, text: str, order: Order, limit: int) -> None:
        position, depth, values = order.end, 0, order.values
        comma: int | None = None  # the last one
        settled = 0  # the count of values before it
        last = ""
        for _ in range(_MAX_PARTS):
            if not (part := self._part.match(text, position, limit)):
                break
            kind = part.lastgroup or ""
            if label := _LABELS.get(kind):
                opens_clause = comma is not None and settled == len(values)
                value = self._value(text, *part.span(kind), label, last, opens_clause)
                if not value:
                    break
                values.append(value)
            elif kind == "comma":
                comma, settled = position, len(values)
            elif kind in ("open", "close"):
                depth += 1 if kind == "open" else -1
                if depth < 0:
                    order.parts.setdefault("outside", len(values))
            else:
                order.parts[kind] = len(values)
                if kind == "days":
                    order.days = part[kind]
            if kind != "other":
                last = kind
            position = part.end()
        at_drug = limit < len(text) and bool(self._at_next_drug.match(text, position, limit))
        if comma is not None and not self._owns_clause(text, values, settled, position, at_drug):
            position = comma
            del values[settled:]
        elif at_drug and order.leading_route and last == "route":  # 口服A静滴B
            position = values.pop().start
        order.end = position

    def _value(
        self, text: str, start: int, end: int, label: str, last: str, opens_clause: bool
    ) -> Value | None:
        """Return the value, unless it is unlikely to be the drug's. `last` is the part before."""
        start += text[start] == "/"
        details = self._spell(label, text[start:end])
        if details is None or (label == "DURATION" and opens_clause and last != "course"):
            return None
        if label == "DOSE":
            unit = details.get("dose_unit")
            if opens_clause and not unit and not text.startswith("d", end):  # 5.19 may be a date
                return None
            if last == "daily" and unit and not unit.endswith("/d"):
                details = details | {"dose_unit": f"{unit}/d"}
        value = Value(start, end, label, details)
        return qualify(text, value) if label in ("DOSE", "DURATION") else value

    def _owns_clause(
        self, text: str, values: list[Value], settled: int, end: int, at_drug: bool
    ) -> bool:
        """Whether the values after the last comma, which were read up to `end`, are the drug's."""
        if settled == len(values):
            return False
        if self._clause_end.match(text, end):
            return True
        if values[-1].label == "ROUTE" and (at_drug or self._other_drug.match(text, end)):
            return False
        return any(value.label == "DOSE" for value in values[:settled])

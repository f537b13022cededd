"""One pass through a note: find its values, and give each to its entities."""

from bisect import bisect_left
from collections import deque
from functools import lru_cache
from operator import attrgetter

from spacy_cner.pipeline.phrases import Entry
from spacy_cner.pipeline.values import finding_patterns, order_patterns, scan_patterns
from spacy_cner.pipeline.values.dates import DateScopes
from spacy_cner.pipeline.values.drugs import Drugs
from spacy_cner.pipeline.values.findings import Findings
from spacy_cner.pipeline.values.measures import Measures
from spacy_cner.pipeline.values.numerals import qualify
from spacy_cner.pipeline.values.orders import Order, OrderReader
from spacy_cner.pipeline.values.panels import Panels
from spacy_cner.pipeline.values.records import REGIMEN, Mention, Role, Value
from spacy_cner.pipeline.values.results import Results
from spacy_cner.pipeline.values.spelling import Speller
from spacy_cner.pipeline.values.vocabulary import Vocabulary

_NAMED = frozenset({Role.TEST, Role.DRUG})
_FINDINGS = frozenset({"DURATION", "SIZE", "TNM", "STAGE"})
_QUANTITIES = frozenset({"DURATION", "SIZE", "DOSE", "RESULT"})


class NoteReader:
    """Reads results and orders from the end of their entity, and scans the text between them."""

    def __init__(self, added: tuple[Entry, ...]) -> None:
        vocabulary = Vocabulary(added)
        speller = Speller(vocabulary)
        self._spell = speller.spell
        self._any_value = vocabulary.compile(scan_patterns.ANY_VALUE)
        self._labels = {
            index: name.partition("_")[0] for name, index in self._any_value.groupindex.items()
        }
        self._distance = vocabulary.compile(finding_patterns.DISTANCE)
        self._measures = Measures(vocabulary, speller)
        self._panels = Panels(vocabulary, self._measures)
        self._results = Results(vocabulary, self._measures, self._panels)
        self._orders = OrderReader(vocabulary, speller)
        self._drugs = Drugs(vocabulary, self._orders)
        self._dates = DateScopes(vocabulary)
        self._findings = Findings(vocabulary)

    def __call__(self, text: str, mentions: list[Mention]) -> list[Value]:
        """Return the values of a clean view's text in order, and fill the mentions' details."""
        outer, nested = _outermost(mentions)
        values = self._find(text, deque(m for m in outer if m.role in _NAMED))
        if outer:
            if dates := [value for value in values if value.label == "DATE"]:
                self._dates.attach(text, dates, [m for m in outer if m.role is not Role.SITE])
            if findings := [v for v in values if v.label in _FINDINGS and not v.owners]:
                self._findings.attach(text, findings, outer)
        for inner, around in nested:
            inner.details = around.details
        return [value for value in values if value.owners or not value.doubtful]

    def read_inner(self, text: str, inner: list[Mention], around: Mention | None) -> list[Value]:
        """Fill the details of the mentions inside one entity, and return the values read for them.

        `around` is that entity, if it has a role. It has been read, and loses nothing.
        """
        others = []
        for mention in inner:
            if around and _ends_alike(mention, around):
                mention.details = around.details
                continue
            if around and mention.role is not Role.SITE and "date" in around.details:
                mention.details["date"] = around.details["date"]
            # The number in 白细胞酯酶2+ is no count of 白细胞, but a regimen's drugs have doses.
            is_part = around and mention.role is around.role and around.label != REGIMEN
            if mention.role in _NAMED and not is_part:
                others.append(mention)
        if not others:
            return []
        names, nested = _outermost(others)
        values = self._find(text, deque(names), scan=False)
        for mention, longer in nested:
            mention.details = longer.details
        return [value for value in values if value.owners]

    def _find(self, text: str, names: deque[Mention], *, scan: bool = True) -> list[Value]:
        """Return the values that follow `names`, the tests and drugs, with their owners.

        With `scan`, the text between them is searched for all other values.
        """
        values: list[Value] = []
        position = 0
        order = None
        while names:
            group = [name := names.popleft()]
            if name.start < position:
                continue
            if scan and name.start > position + 1:
                self._scan(text, position, name.start, values)
            if name.role is Role.TEST:
                position = self._read_tests(text, group, names, values)
            else:
                position = name.end
                if names and (end := self._orders.alias_end(text, name, names[0])):
                    group.append(names.popleft())
                    position = end
                previous, order = order, Order(group, position)
                limit = max(position, names[0].start) if names else len(text)
                self._drugs.attach(text, order, limit, previous, values)
                position = order.end
            for mention in group:
                mention.reach = position
        if scan:
            self._scan(text, position, len(text), values)
        return values

    def _read_tests(
        self, text: str, group: list[Mention], names: deque[Mention], values: list[Value]
    ) -> int:
        """Extend `group` to the list of tests that it opens, and return the end of its results."""
        while names and names[0].role is Role.TEST:
            if not self._panels.joins(text, group[-1], names[0]):
                break
            group.append(names.popleft())
        last = group[-1]
        end = max(self._results.attach(text, group, values), last.end)
        # A name that was read past is the test's other name, or one more in its list.
        while names and values and names[0].end <= values[-1].start:
            name = names.popleft()
            if name.role is Role.TEST and last in values[-1].owners:
                values[-1].give(name)
                name.details.update(last.details)
                group.append(name)
        return end

    def _scan(self, text: str, position: int, limit: int, values: list[Value]) -> None:
        search, labels, spell = self._any_value.search, self._labels, self._spell
        while found := search(text, position, limit):
            group = found.lastindex or 0
            start, position = found.span(group)
            label = labels[group]
            if label == "VITAL":
                if (value := self._measures.vital_sign(text, start)) and value.end <= limit:
                    values.append(value)
                    position = value.end
                continue
            if (details := spell(label, found[group])) is None:
                continue
            value = Value(start, position, label, details)
            if label in _QUANTITIES:
                if len(details.get("size_mm", "")) == 1 and self._distance.search(
                    text, max(0, start - 18), start
                ):
                    continue
                qualify(text, value)
            values.append(value)
            if label == "DOSE":  # the rest of an order whose drug is not known
                self._orders.read(text, order := Order([], position), limit)
                if order.values:
                    values += order.values
                    position = order.values[-1].end
                else:
                    value.doubtful = _is_general(details["dose_unit"])


def _is_general(unit: str) -> bool:
    return unit in order_patterns.GENERAL_UNITS or unit.startswith("mL/")


def _outermost(mentions: list[Mention]) -> tuple[list[Mention], list[tuple[Mention, Mention]]]:
    """Return the mentions that lie in no other, and each that ends another of its own role."""
    outer: list[Mention] = []
    nested = []
    end = 0
    longest_first = sorted(mentions, key=attrgetter("end"), reverse=True)
    for mention in sorted(longest_first, key=attrgetter("start")):
        if mention.start >= end:
            outer.append(mention)
            end = mention.end
        elif _ends_alike(mention, outer[-1]):
            nested.append((mention, outer[-1]))
    return outer, nested


def _ends_alike(inner: Mention, outer: Mention) -> bool:
    """Whether the shorter name is the head of the longer, as 血糖 is of 空腹血糖."""
    is_alike = inner.role is outer.role and (inner.label == REGIMEN) == (outer.label == REGIMEN)
    return is_alike and inner.end == outer.end


def add_new(values: list[Value], more: list[Value]) -> None:
    """Put each of `more` in its place among `values`, unless it overlaps one."""
    for value in more:
        at = bisect_left(values, value.end, key=attrgetter("start"))
        if not at or values[at - 1].end <= value.start:
            values.insert(at, value)


@lru_cache(maxsize=4)
def reader_with(added: tuple[Entry, ...]) -> NoteReader:
    """Return the reader for these added phrases. Compiling takes a while, so readers are shared."""
    return NoteReader(added)

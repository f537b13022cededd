"""Reading the result that follows a test's name, and giving it to the test."""

import re

from spacy_cner.pipeline.values import result_patterns as patterns
from spacy_cner.pipeline.values.markers import Markers
from spacy_cner.pipeline.values.measures import Measures
from spacy_cner.pipeline.values.panels import Panels, closely_listed
from spacy_cner.pipeline.values.records import MARKER, Mention, Value
from spacy_cner.pipeline.values.time_patterns import FULL_DATE
from spacy_cner.pipeline.values.vital_patterns import VITAL_NAMES
from spacy_cner.pipeline.values.vocabulary import Vocabulary

_MAX_NAME = 40


class Results:
    def __init__(self, vocabulary: Vocabulary, measures: Measures, panels: Panels) -> None:
        compile = vocabulary.compile
        self._measures, self._panels, self._result = measures, panels, measures.result
        self._markers = Markers(vocabulary)
        self._change = compile(patterns.CHANGE)
        self._after_verdict = compile(patterns.MEASURE_AFTER_VERDICT)
        self._normal_list = compile(patterns.NORMAL_LIST)
        self._unit_in_heading = compile(patterns.UNIT_IN_HEADING)
        self._date = compile(FULL_DATE)
        self._charge = compile(patterns.CHARGE)
        self._denied = compile(patterns.DENIED)
        self._in_name = compile(patterns.VALUE_IN_NAME)
        self._inside_number = compile(patterns.INSIDE_NUMBER)
        self._numbered_name = compile(patterns.NUMBERED_NAME)
        self._numbering = compile(patterns.NUMBERING)
        self._may_be_negative = compile(patterns.MAY_BE_NEGATIVE)
        self._scored_name = compile(patterns.SCORED_NAME)

    def attach(self, text: str, tests: list[Mention], values: list[Value]) -> int:
        """Read what follows a test or a list of them, add to `values`, and return where it ends."""
        last = tests[-1]
        if last.label == MARKER and (after := self._markers.attach(text, tests, values)):
            return after
        name = text[last.start : last.end]
        if name in VITAL_NAMES and (sign := self._measures.vital_sign(text, last.start)):
            values.append(sign)
            end = self._measures.close(text, sign)
            sign.give(last)
            return end
        in_cells = len(tests) > 1 and text[last.start - 1] == "\t"
        if in_cells and text.startswith("\n", last.end):
            values += (row := self._panels.read_row(text, tests))
            return row[-1].end if row else last.end
        if not (found := self._find(text, last, name)):
            return self._attach_normal(text, tests, values)

        # Two names in a row of cells are a test's name and its abbreviation.
        owners = tests if (in_cells and len(tests) == 2) or "均" in found["link"] else [last]
        if len(found["link"]) > 5 and (date := self._date.search(text, *found.span("link"))):
            values.append(self._measures.date(date))
            values[-1].give(*owners)
        listed = self._panels.read_list(text, [last] if in_cells else tests, found)
        if len(listed) > 1 or found["respectively"]:
            values += listed
            return listed[-1].end
        if found["verdict"]:
            return self._attach_verdict(text, found, listed[0], tests, owners, values)
        if len(tests) > 1 and text[last.start - 1] == "/":  # AST/ALT 1.2 is their ratio
            owners = []
        return self._attach_measure(text, found["link"], listed[0], owners, values)

    def _find(self, text: str, test: Mention, name: str) -> re.Match[str] | None:
        found = self._after_name(text, test, name) or self._inside_name(text, test)
        if not found and (names := self._panels.names_after.match(text, test.end)):
            return self._result.match(text, names.end())
        return found

    def _after_name(self, text: str, test: Mention, name: str) -> re.Match[str] | None:
        end = self._markers.name_end(text, test) if test.label == MARKER else test.end
        if self._inside_number.match(text, end):
            if text[end] == "." or not self._numbered_name.search(name):
                return None
        elif text[end : end + 1] in "+-2" and (charge := self._charge.match(text, end)):
            end = charge.end()
        found = self._result.match(text, end)
        if not found or not (measure := found["measure"]):
            return found
        if measure[0] == "-" and not found["link"] and not self._may_be_negative.search(name):
            return None  # a hyphen, as in CA19-9
        if len(measure) == 1 and (not found["link"] or self._numbering.match(text, found.end())):
            return None  # a panel's number, as in 肝功2, or that of a list's item
        return found

    def _inside_name(self, text: str, test: Mention) -> re.Match[str] | None:
        """Find a result that the recogniser took for a part of the name."""
        end = min(test.end, test.start + _MAX_NAME)
        for place in self._in_name.finditer(text, test.start + 1, end):
            found = self._result.match(text, place.start())
            if found and found.end() >= test.end - 1 and not found["link"]:
                measure = found["measure"]
                # A whole number with no unit is likelier to be the name's own: CA 125.
                if not measure or text[place.start() - 1] == ":" or measure.strip("0123456789-"):
                    return found
        return None

    def _attach_normal(self, text: str, tests: list[Mention], values: list[Value]) -> int:
        if not (found := self._normal_list.match(text, tests[-1].end)):
            return tests[-1].end
        values.append(value := self._measures.value(text, found))
        value.give(*(tests if "均" in found[0] else closely_listed(text, tests)))
        return found.end()

    def _attach_verdict(
        self,
        text: str,
        found: re.Match[str],
        value: Value,
        tests: list[Mention],
        owners: list[Mention],
        values: list[Value],
    ) -> int:
        """Attach a result in words or signs, with any number after it: 升高,最高达15mmol/L."""
        first, last, verdict, end = tests[0], tests[-1], found["verdict"], value.end
        if self._denied.search(text, max(0, first.start - 6), first.start):
            return last.end
        if verdict in patterns.SCORES and self._scored_name.search(text, last.start, last.end):
            value.details = {}
        after = self._after_verdict.match(text, end)
        number = after and self._measures.value(text, after)
        if number and _explains(text, number, value):
            number.details = number.details | value.details
            value, end = number, self._measures.close(text, number)
        elif not verdict.isascii() and "(" not in found["link"] and verdict[0] not in "↑↓":
            owners = tests if "均" in found["link"] else closely_listed(text, tests)
        values.append(value)
        value.give(*owners)
        return end

    def _attach_measure(
        self, text: str, link: str, value: Value, owners: list[Mention], values: list[Value]
    ) -> int:
        """Attach a number or, of one that changed (由35降至4.2), the last."""
        values.append(first := value)
        while change := self._change.match(text, value.end):
            earlier, value = value, self._measures.value(text, change)
            values.append(value)
            if "unit" in earlier.details:
                value.details = {"unit": earlier.details["unit"]} | value.details
        if value is first and ("由" in link or "从" in link):
            return value.end
        if "unit" not in value.details and (heading := self._unit_in_heading.search(link)):
            self._measures.add_unit(value, heading["scale"])
        end = self._measures.close(text, value)
        value.give(*owners)
        return end


def _explains(text: str, number: Value, verdict: Value) -> bool:
    """Whether a number after a verdict is the result, and not the range: 正常(<5), 升高(0-5)."""
    details, before = number.details, text[number.start - 1]
    if before == "(":
        is_limit = "comparator" in details and verdict.details.get("flag") == "normal"
        return "value" in details and not is_limit
    return "unit" in details or before in "达为高低"

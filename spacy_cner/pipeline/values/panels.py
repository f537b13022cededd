"""Several tests whose results follow them all: lists with 分别为, and tables with a header."""

import re

from spacy_cner.pipeline.values import result_patterns as patterns
from spacy_cner.pipeline.values.measures import Measures
from spacy_cner.pipeline.values.records import Mention, Value
from spacy_cner.pipeline.values.time_patterns import FULL_DATE
from spacy_cner.pipeline.values.vocabulary import Vocabulary

_MAX_LIST = 30
_MAX_ROW = 1000


class Panels:
    def __init__(self, vocabulary: Vocabulary, measures: Measures) -> None:
        compile = vocabulary.compile
        self._measures = measures
        self._joiner = compile(patterns.TEST_JOINER)
        self._separator = compile(patterns.SEPARATOR)
        self._names_before = compile(patterns.NAMES_BEFORE)
        self.names_after = compile(patterns.NAMES_AFTER)
        self._next = compile(patterns.NEXT_RESULT)
        self._starts_name = compile(patterns.STARTS_NAME)
        self._date = compile(FULL_DATE)

    def joins(self, text: str, test: Mention, following: Mention) -> bool:
        """Whether two tests are neighbours in a list of names, or in a table's row."""
        if self._joiner.fullmatch(text, test.end, following.start):
            return True
        names = self.names_after.match(text, test.end)
        return bool(names and following.end <= names.end())

    def read_list(self, text: str, tests: list[Mention], found: re.Match[str]) -> list[Value]:
        """Return the match's value, and those that follow it with no name of their own.

        If there are several, and as many as there are names, each test is given its own.
        """
        listed = [self._measures.value(text, found)]
        announced = bool(found["respectively"])
        if not announced and found["verdict"]:
            return listed
        places, count = list(range(len(tests))), len(tests)
        if announced:
            places, count = self._places(text, tests, found.start())
        while len(listed) < _MAX_LIST and (more := self._next.match(text, listed[-1].end)):
            value = self._measures.value(text, more)
            if announced:
                if more["separator"] in ",;" and len(listed) == count:
                    break
            elif more["separator"] not in "/\\∕" and (
                more["separator"] == ";" or not self._is_alike(text, value, listed[0])
            ):
                break
            listed.append(value)
        spaced = len(tests) > 1 and text[tests[-1].start - 1] == " " and not announced
        if len(listed) == count > 1 and not spaced:  # in 肝功 ALT 45、60 the first is a heading
            _share_unit(listed)
            for test, place in zip(tests, places, strict=True):
                listed[place].give(test)
        return listed

    def _is_alike(self, text: str, value: Value, first: Value) -> bool:
        """Whether a number is a further result, and not a reference value or a list's numbering."""
        details = value.details
        return (
            "value" in details
            and not text.startswith(("10^", "10*", "10e", "10~"), value.start)  # a unit's cell
            and "comparator" not in details
            and first.details.get("unit") in (None, details.get("unit"))
            and ("unit" in details or not self._starts_name.match(text, value.end))
        )

    def _places(self, text: str, tests: list[Mention], end: int) -> tuple[list[int], int]:
        """Return each test's place in the list of names that ends here, and the list's length."""
        start = tests[0].start
        before = self._names_before.search(text, max(0, start - 60), start)
        position, places, place = before.start() if before else start, [], 0
        for test in tests:
            place += len(self._separator.findall(text, position, test.start))
            places.append(place)
            position = test.end
        return places, place + len(self._separator.findall(text, position, end)) + 1

    def read_row(self, text: str, header: list[Mention]) -> list[Value]:
        """Return the values under a header that ends with these tests, if it has just one row."""
        start, end = header[0].start, header[-1].end
        skipped = text[max(0, start - _MAX_ROW) : start].rpartition("\n")[2].count("\t")
        row, *later = text[end + 1 : end + _MAX_ROW].split("\n", 2)
        cells = row.split("\t")
        if len(cells) != skipped + len(header) or (later and "\t" in later[0]):
            return []
        position, values = end + 1, []
        for cell, test in zip(cells, [None] * skipped + header, strict=True):
            stop = position + len(cell)
            if not test and (date := self._date.fullmatch(text, position, stop)):
                values.append(self._measures.date(date))
                values[-1].give(*header)
            elif test and (found := self._measures.result.match(text, position, stop)):
                values.append(value := self._measures.value(text, found))
                self._measures.close(text, value, stop)
                value.give(test)
            position = stop + 1
        return values


def _share_unit(listed: list[Value]) -> None:
    """A unit that is written once, at the end of a list, serves all its numbers."""
    *others, last = listed
    if (unit := last.details.get("unit")) and not any("unit" in each.details for each in others):
        for value in others:
            if "value" in value.details:
                value.details = value.details | {"unit": unit}


def closely_listed(text: str, tests: list[Mention]) -> list[Mention]:
    """Return the last tests of a list, back to a comma. They share a verdict: ALT、AST升高."""
    first = len(tests) - 1
    while first and text[tests[first - 1].end : tests[first].start] not in patterns.LOOSE_JOINERS:
        first -= 1
    return tests[first:]

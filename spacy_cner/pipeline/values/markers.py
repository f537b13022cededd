"""Reading a gene's or a stain's result, where it is not a number, a sign or a plain verdict."""

from spacy_cner.pipeline.values import marker_patterns as patterns
from spacy_cner.pipeline.values.panels import closely_listed
from spacy_cner.pipeline.values.records import Mention, Value
from spacy_cner.pipeline.values.result_patterns import DENIED
from spacy_cner.pipeline.values.vocabulary import Vocabulary

_FLAGS = {"negative": "negative", "positive": "positive", "alteration": "positive"}


class Markers:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self._result = vocabulary.compile(patterns.RESULT)
        self._qualifier = vocabulary.compile(patterns.QUALIFIER)
        self._not_stated = vocabulary.compile(f"{DENIED}|{patterns.ASKED}")

    def name_end(self, text: str, marker: Mention) -> int:
        """Return the end of a marker's name with its antibody or its scale, if those follow."""
        found = self._qualifier.match(text, marker.end)
        return found.end() if found else marker.end

    def attach(self, text: str, markers: list[Mention], values: list[Value]) -> int | None:
        """Add the result of a list of markers to `values` and return its end, if it has one."""
        first, last = markers[0], markers[-1]
        if not (found := self._result.match(text, last.end)):
            return None
        kind = found.lastgroup or ""
        before = text, max(0, first.start - 6), first.start
        is_question = kind == "alteration" and self._not_stated.search(*before)
        if kind != "unanswered" and not is_question:
            details = {"flag": _FLAGS[kind]} if kind in _FLAGS else {}
            values.append(value := Value(*found.span(kind), "RESULT", details))
            value.give(*_sharing(text, markers, found["link"], found[kind]))
        return found.end()


def _sharing(text: str, markers: list[Mention], link: str, result: str) -> list[Mention]:
    """A list shares a result in words, but a variant such as V600E is one gene's."""
    if "均" in link:
        return markers
    is_one_genes = "(" in link or any(map(str.isascii, result))
    return markers[-1:] if is_one_genes else closely_listed(text, markers)

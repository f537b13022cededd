"""A result's value, with the unit, the range and the flag that follow it; and vital signs."""

import re
import sys

from spacy_cner.pipeline.values import result_patterns as patterns
from spacy_cner.pipeline.values import vital_patterns
from spacy_cner.pipeline.values.numerals import qualify
from spacy_cner.pipeline.values.records import Value
from spacy_cner.pipeline.values.spelling import Speller
from spacy_cner.pipeline.values.vocabulary import Vocabulary

_MAX_CELLS = 4


class Measures:
    def __init__(self, vocabulary: Vocabulary, speller: Speller) -> None:
        compile = vocabulary.compile
        self._spell, self._scale = speller.spell, speller.scale
        self.result = compile(patterns.RESULT)
        self._after_measure = compile(patterns.AFTER_MEASURE)
        self._vital_sign = compile(vital_patterns.VITAL_SIGN)
        self._plain_vital_sign = compile(vital_patterns.PLAIN_VITAL_SIGN)

    def value(self, text: str, found: re.Match[str]) -> Value:
        """Return the value in the match's last group, which is `measure` or `verdict`."""
        if found.lastgroup == "verdict":
            details = self._spell("VERDICT", found["verdict"])
            return Value(*found.span("verdict"), "RESULT", details or {})
        start, end = found.span("measure")
        start += text[start] == " "
        details = self._spell("RESULT", text[start:end])
        return qualify(text, Value(start, end, "RESULT", details or {}))

    def date(self, found: re.Match[str]) -> Value:
        return Value(*found.span(), "DATE", self._spell("DATE", found[0]) or {})

    def add_unit(self, value: Value, written: str) -> None:
        """Give a unit that is written elsewhere to a value that has none."""
        exponent, unit = self._scale(written)
        if unit and not exponent:
            value.details = {"unit": unit} | value.details

    def close(self, text: str, value: Value, limit: int = sys.maxsize) -> int:
        """Read the unit, the range and the flag after a number, and return where they end."""
        end = value.end
        for _ in range(_MAX_CELLS):
            if not (after := self._after_measure.match(text, end, limit)):
                break
            end = after.end()
            if unit := after["unit"]:
                self.add_unit(value, unit)
            elif verdict := after["verdict"]:
                value.details = (self._spell("VERDICT", verdict) or {}) | value.details
        return end

    def vital_sign(self, text: str, start: int) -> Value | None:
        """Return the vital sign whose name starts here, if there is one."""
        if not (found := self._vital_sign.match(text, start)):
            return None
        name, kind = found["name"], found.lastgroup
        sign = vital_patterns.VITAL_NAMES[name]
        if kind == "pair" and sign == "blood_pressure":
            value = Value(*found.span(kind), "RESULT", {})
        elif kind == "degrees" and sign == "temperature":
            details = {"value": float(found[kind][:-1]), "unit": "℃"}
            value = qualify(text, Value(*found.span(kind), "RESULT", details))
        elif kind == "measure":
            value = self.value(text, found)
            if unit := value.details.get("unit"):
                fits = unit in vital_patterns.VITAL_SIGNS[sign][1]
            else:
                plain = not name.isascii() or self._plain_vital_sign.fullmatch(found[0])
                fits = bool(plain) and text[start - 1 : start] not in ("高", "低")  # 高血压10
            if not fits or text.startswith(("/", "\\"), value.end):
                return None
        else:
            return None
        value.result_start, value.start, value.vital_sign = value.start, start, sign
        return value

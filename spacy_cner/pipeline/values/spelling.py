"""One spelling for each value: from the text that a pattern matched to its details.

A function returns no details for a value that is not one number, such as a range, and None for
text that is no value after all.
"""

import datetime
import re
from collections.abc import Callable
from functools import lru_cache

from spacy_cner.pipeline.values import (
    finding_patterns,
    order_patterns,
    result_patterns,
    time_patterns,
)
from spacy_cner.pipeline.values.keys import Details
from spacy_cner.pipeline.values.number_patterns import COUNT, NUMERALS, TO
from spacy_cner.pipeline.values.numerals import COMPARATOR_SPELLINGS, number_of
from spacy_cner.pipeline.values.vocabulary import Vocabulary

_YEAR_DIGITS = str.maketrans("〇零○o一二三四五六七八九", "0000123456789")
_LEAP_YEAR = 2000
_DURATION_UNITS = {"年": "Y", "月": "M", "周": "W", "星期": "W", "w": "W", "天": "D", "日": "D"}
_DURATION_UNITS |= {"d": "D", "小时": "H", "h": "H", "分钟": "min", "min": "min"}
_DURATION_UNITS |= {"秒": "S", "秒钟": "S"}
_PERIODS = {"小时": "h", "日": "d", "天": "d", "周": "w", "星期": "w", "月": "mo"}
_TIMES_OF_DAY = {"晚": "qn", "晨": "qam", "早": "qam"}
_NAMED_FREQUENCIES = {
    "q1d": "qd",
    "2/d": "bid",
    "3/d": "tid",
    "4/d": "qid",
    "q2d": "qod",
    "q1w": "qw",
    "2/w": "biw",
    "3/w": "tiw",
}


class Speller:
    """`spell(label, text)` remembers recent answers, as notes repeat their values."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        compile = vocabulary.compile
        self._date_parts = compile(rf"\d+|[〇零○o0{NUMERALS}]+")
        self._duration_part = compile(time_patterns.DURATION_PART)
        self._frequencies = [compile(form) for form in time_patterns.FREQUENCY_FORMS]
        self._count, self._to = compile(COUNT), compile(TO)
        self._dimension = compile(finding_patterns.DIMENSION)
        self._tnm = compile(finding_patterns.TNM)
        self._dose, self._per = compile(order_patterns.DOSE), compile(order_patterns.PER)
        self._measure = compile(result_patterns.MEASURE)
        self._exponent = compile(result_patterns.EXPONENT)
        self._unit_parts = compile(result_patterns.UNIT_PARTS)
        self._flags = {flag: compile(each) for flag, each in result_patterns.FLAGS.items()}
        self._by_label: dict[str, Callable[[str], Details | None]] = {
            "DATE": self._date,
            "DURATION": self._duration,
            "FREQUENCY": self._frequency,
            "ROUTE": self._route,
            "DOSE": self._dose_details,
            "SIZE": self._size,
            "TNM": self._tnm_details,
            "STAGE": self._stage,
            "RESULT": self._result,
            "VERDICT": self._verdict,
        }
        self.spell = lru_cache(maxsize=8192)(lambda label, text: self._by_label[label](text))
        self.scale = lru_cache(maxsize=512)(self._scale)

    def _date(self, text: str) -> Details | None:
        if len(text) == 8 and text.isdecimal():
            parts = [text[:4], text[4:6], text[6:]]
        else:
            parts = self._date_parts.findall(text)
        year = "XXXX"
        if len(parts[0]) == 4:
            year = parts.pop(0).translate(_YEAR_DIGITS)
        elif "年" in text:  # two digits, whose century is not written
            year = "XX" + parts.pop(0)
        numbers = [int(number_of(part) or 0) for part in parts]
        if len(numbers) == 2:
            try:
                datetime.date(int(year) if year.isdecimal() else _LEAP_YEAR, *numbers)
            except ValueError:
                return {}
        return {"date": year + "".join([f"-{number:02}" for number in numbers])}

    def _duration(self, text: str) -> Details | None:
        amounts: dict[str, float] = {}
        for part in self._duration_part.finditer(text):
            amount = number_of(part["count"] or "半")
            unit = _DURATION_UNITS[part["unit"]]
            if amount is None or part["upper"] or unit in amounts:
                return {}
            amounts[unit] = amount + (0.5 if part["half"] or part["and_half"] else 0)
        for large, small, factor in (("Y", "M", 12), ("H", "min", 60)):
            if amounts.get(large, 0) % 1 == 0.5:
                amounts[large] -= 0.5
                amounts[small] = amounts.get(small, 0) + factor / 2
        if "W" in amounts and len(amounts) > 1:  # ISO 8601 lets weeks stand only alone
            amounts["D"] = amounts.get("D", 0) + 7 * amounts.pop("W")
        days, time = (
            "".join(f"{amounts[unit]:g}{unit[0].upper()}" for unit in units if amounts.get(unit))
            for units in ("YMWD", ("H", "min", "S"))
        )
        if not days and not time:
            return None
        details: Details = {"duration": f"P{days}T{time}" if time else f"P{days}"}
        return details | {"approximate": True} if re.search("[余多+]", text) else details

    def _counts(self, text: str) -> str:
        """Spell 两 as 2, and 一至两 or 1次或2 as 1-2."""
        numbers = [number_of(count) for count in self._count.findall(text)]
        return "-".join(f"{number:g}" for number in numbers if number) if all(numbers) else ""

    def _frequency(self, text: str) -> Details | None:
        if listed := self._vocabulary.spell("frequency", text):
            return {"frequency": listed}
        parts = next(filter(None, (form.fullmatch(text) for form in self._frequencies))).groupdict()
        period = parts["period"].removeprefix("个")
        written = parts.get("times") or "1"
        times = "" if written[0] in "≤<" else self._counts(written.replace("双", "2"))
        every = "2" if parts.get("alternate") else parts["every"] or parts.get("weeks") or "1"
        every = self._counts(every)
        if period in _TIMES_OF_DAY:
            return {"frequency": _TIMES_OF_DAY[period]} if times == every == "1" else {}
        if not times or not every:
            return {}
        period = _PERIODS.get(period, period)
        if times == "1":
            spelling = f"q{every}{period}"
        else:
            spelling = f"{times}/{'' if every == '1' else every}{period}"
        return {"frequency": _NAMED_FREQUENCIES.get(spelling, spelling)}

    def _route(self, text: str) -> Details | None:
        return {"route": self._vocabulary.spell("route", text) or order_patterns.BARE_ROUTES[text]}

    def _pers(self, text: str) -> str:
        spell = self._vocabulary.spell
        return "".join([f"/{spell('per', per)}" for per in self._per.findall(text)])

    def _dose_details(self, text: str) -> Details | None:
        if not (dose := self._dose.fullmatch(text)):
            return {"dose": float(text)}
        unit = f"{self._vocabulary.spell('dose_unit', dose['unit'])}{self._pers(dose['rest'])}"
        number = number_of(dose["number"])
        if number is None or dose["upper"]:
            return {"dose_unit": unit}
        number = round(number * 10_000, 2) if dose["myriad"] else number
        return {"dose": number + 0.5 if dose["half"] else number, "dose_unit": unit}

    def _size(self, text: str) -> Details | None:
        dimensions = self._dimension.findall(text)
        if self._to.search(text) or len(dimensions) > 3:
            return {}
        sizes, factor = [], 1
        for number, unit in reversed(dimensions):  # a unit also serves the numbers before it
            factor = finding_patterns.MILLIMETRES.get(unit, factor)
            sizes.append(round(float(number) * factor, 6))
        return {"size_mm": sizes[::-1]}

    def _tnm_details(self, text: str) -> Details | None:
        found = self._tnm.fullmatch(text)
        assert found
        part = found.groupdict("") | {key: (found[key] or "").replace("o", "0") for key in "tnm"}
        tnm = "{prefix}T{t}{multiple}{n_prefix}N{n}{nodes}".format_map(part)
        return {"tnm": tnm + "{m_prefix}M{m}".format_map(part) if part["m"] else tnm}

    def _stage(self, text: str) -> Details | None:
        text = text.removesuffix("期").replace(" ", "")
        return {
            "stage": finding_patterns.STAGE_NUMERALS.get(text[0], text[0].upper())
            + text[1:].upper()
        }

    def _scale(self, text: str) -> tuple[int, str]:
        """Return the power of ten by which to multiply a result, and its unit."""
        text, exponent = text.strip(), 0
        if text.lstrip("×x*✕╳ ").startswith(("10", "e")) and (power := self._exponent.search(text)):
            exponent, text = int(power["exponent"]), text[power.end() :].strip()
        if not (parts := self._unit_parts.fullmatch(text)):
            return exponent, ""
        head = self._vocabulary.spell("unit", parts["head"] or "") or ""
        unit = head + self._pers(parts["rest"])
        if exponent and unit == "L":  # a mistyped 10^/9L
            unit = "/L"
        # Cell counts are reported in 10^9/L, but a viral load's power varies with the result.
        if exponent and (unit[:1] == "/" or (not unit and exponent in (9, 12))):
            return 0, f"10^{exponent}{unit}"
        return exponent, unit

    def _result(self, text: str) -> Details | None:
        if not (measure := self._measure.fullmatch(text)):
            return None
        exponent, unit = self.scale(measure["scale"]) if measure["scale"] else (0, "")
        details: Details = {}
        if measure["number"] and not measure["upper"]:
            details["value"] = float(f"{measure['number'].replace(',', '')}e{exponent}")
        if measure["comparator"]:
            details["comparator"] = COMPARATOR_SPELLINGS[measure["comparator"]]
        if unit:
            details["unit"] = unit
        if measure["more"]:
            details["approximate"] = True
        return details

    def _verdict(self, text: str) -> Details | None:
        grades = re.split(r"(?<=\+)[~/至-](?=[+\d])", text)  # both ends of +~++ must agree
        for flag, pattern in self._flags.items():
            if all(map(pattern.fullmatch, grades)):
                return {"flag": flag}
        return {}

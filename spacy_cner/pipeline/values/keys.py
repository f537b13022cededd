"""The names under which values are stored, and their types."""

from types import GenericAlias
from typing import Any

SPANS_KEY = "values"
VALUE_LABELS = ("RESULT", "DOSE", "ROUTE", "FREQUENCY", "DURATION", "DATE", "SIZE", "TNM", "STAGE")

# Every key of `ent._.details` with the type of its value, in the order of a table's columns.
DETAIL_TYPES: dict[str, type | GenericAlias] = {
    "result": str,
    "value": float,
    "comparator": str,
    "unit": str,
    "flag": str,
    "dose": float,
    "dose_unit": str,
    "route": str,
    "frequency": str,
    "date": str,
    "duration": str,
    "approximate": bool,
    "size_mm": list[float],
    "tnm": str,
    "stage": str,
}

type Details = dict[str, Any]

"""Label Studio's JSON and JSON-MIN exports."""

from collections.abc import Iterator
from typing import Any

from spacy_cner.corpus.formats.json_rows import Row, get, has_key, objects, read_rows
from spacy_cner.corpus.offsets import Unchecked, Written, written
from spacy_cner.corpus.record import Record
from spacy_cner.corpus.source import Source
from spacy_cner.corpus.tally import Invalid, Tally


def recognises(source: Source) -> bool:
    return has_key(source, "from_name", "was_cancelled") or (
        has_key(source, "labels") and has_key(source, "start") and not has_key(source, "spans")
    )


def _text(data: Row) -> str:
    """The labelled field: `text`, or the only one that could be a note."""
    texts = [value for value in data.values() if isinstance(value, str)]
    return texts[0] if len(texts) == 1 else get(data, "text", str)


def _marks(text: str, values: list[Row]) -> list[Written]:
    marks = []
    for value in values:
        for label in get(value, "labels", list) or [None]:
            found, mention = written(value.get("start"), value.get("end"), label, value.get("text"))
            # The editor writes a line break in a mention as a backslash and an n.
            if mention and "\\n" not in text[found.start : found.end]:
                mention = mention.replace("\\n", "\n")
            marks.append((found, mention))
    return marks


def _is_spans(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(v, dict) and "start" in v for v in value)


def _parse(row: Row, tally: Tally) -> Unchecked | None:
    if not isinstance(row.get("data"), dict):
        values = [value for field in row.values() if _is_spans(field) for value in field]
        if not values and row.get("annotation_id", True) in (None, ""):
            tally.remark("Label Studio tasks with no finished annotation, left out")
            return None
        return Unchecked(text := _text(row), _marks(text, values))
    key = next((key for key in ("annotations", "completions") if key in row), None)
    finished = [a for a in (objects(row, key) if key else []) if not a.get("was_cancelled")]
    if not finished:
        tally.remark("Label Studio tasks with no finished annotation, left out")
        return None
    tally.remark("Further annotations of the same task, left out", len(finished) - 1)
    chosen = max(
        reversed(finished), key=lambda a: (bool(a.get("ground_truth")), str(a.get("updated_at")))
    )
    results = objects(chosen, "result")
    spans = [result for result in results if result.get("type", "labels") == "labels"]
    tally.remark("Label Studio relations and choices left out", len(results) - len(spans))
    if len({str(result.get("to_name")) for result in spans}) > 1:
        raise Invalid("its entities point into more than one text")
    text = _text(row["data"])
    return Unchecked(text, _marks(text, [get(result, "value", dict) for result in spans]))


def read(source: Source) -> Iterator[Record]:
    return read_rows(source, _parse)

"""Label Studio: its JSON and JSON-MIN exports, and tasks with pre-annotations for it to import."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

from spacy_cner.corpus.formats.json_rows import Row, get, has_key, objects, read_rows, rows
from spacy_cner.corpus.offsets import Unchecked, Written, as_annotated, in_characters, written
from spacy_cner.corpus.record import Record
from spacy_cner.corpus.source import CorpusFile
from spacy_cner.corpus.tally import Invalid, Tally

_UNFINISHED = "Label Studio tasks with no finished annotation, left out"
_FURTHER = "Further annotations of the same task, left out"
# JSON-MIN puts these beside a task's own fields.
_ADDED_KEYS = ("id", "annotator", "annotation_id", "created_at", "updated_at")
_PATH = re.compile(r"(/data/|[\w-]+://|[a-z]:[\\/]).*|[^\n，。]*\.(txt|text|html?|json)", re.I)


def recognises(source: CorpusFile) -> bool:
    return has_key(source, "from_name", "was_cancelled", "annotation_id") or (
        has_key(source, "labels") and has_key(source, "start") and not has_key(source, "spans")
    )


def _results(row: Row, tally: Tally) -> tuple[Row, list[Row]] | None:
    """A task's fields and the results of its one annotation that counts, if it has any."""
    if not isinstance(row.get("data"), dict):
        # JSON-MIN has a field for each control of the labelling page, holding its results' values.
        results = [
            {"from_name": name, "value": value}
            for name, values in row.items()
            for value in (values if isinstance(values, list) else [values])
            if isinstance(value, dict) and "start" in value
        ]
        if not results and row.get("annotation_id", True) in (None, ""):
            return None
        return {key: value for key, value in row.items() if key not in _ADDED_KEYS}, results
    key = next((key for key in ("annotations", "completions") if key in row), None)
    finished = [a for a in (objects(row, key) if key else []) if not a.get("was_cancelled")]
    if not finished:
        return None
    tally.remark(_FURTHER, len(finished) - 1)
    return row["data"], objects(max(reversed(finished), key=_priority), "result")


def _priority(annotation: Row) -> tuple[bool, str]:
    return bool(annotation.get("ground_truth")), str(annotation.get("updated_at"))


def _text_fields(tasks: Iterable[Row]) -> list[str]:
    """The fields that hold the tasks' mentions, best first. Exports do not name the note's."""
    votes = Counter[str]()
    for task in tasks:
        try:
            fields, results = _results(task, Tally()) or ({}, [])
            for value in (
                get(result, "value", dict) for result in results[:3] if "value" in result
            ):
                entity, mention = written(
                    value.get("start"), value.get("end"), "?", value.get("text")
                )
                for name, text in fields.items():
                    if mention and isinstance(text, str):
                        votes[name] += (mention in text) + text.startswith(mention, entity.start)
        except Invalid:
            continue
    return sorted(+votes, key=lambda name: (-votes[name], name != "text"))


def _text(fields: Row, names: list[str]) -> str:
    texts = {name: value for name, value in fields.items() if isinstance(value, str)}
    name = next((name for name in [*names, "text"] if name in texts), None)
    paths = [text for text in texts.values() if _PATH.fullmatch(text.strip())]
    if paths and (name is None or texts[name] in paths):
        raise Invalid("the task holds a file's path in place of its text; import the text itself")
    if name is None and len(texts) != 1:
        raise Invalid('no field is named "text", and no mention shows which one was labelled')
    return texts[name or next(iter(texts))]


def _parse(names: list[str], row: Row, tally: Tally) -> Unchecked | None:
    if (found := _results(row, tally)) is None:
        tally.remark(_UNFINISHED)
        return None
    text, entities, targets = _text(found[0], names), list[Written](), set()
    choices: dict[str, list[tuple[str, Any]]] = {}  # by the offsets that they are about
    cats: dict[str, float] = {}
    for result in found[1]:
        value = result["value"] if isinstance(result.get("value"), dict) else {}
        if any(key.endswith("labels") and key != "labels" for key in value):
            raise Invalid("its labels are on HTML or paragraphs, not on plain text")
        if "labels" in value or result.get("type") == "labels":
            targets.add(str(result.get("to_name")))
            entities += _entities(text, value)
        elif not (chosen := value.get("choices")) or not isinstance(chosen, list):
            tally.remark("Label Studio relations and other results left out")
        elif "start" in value:
            pair = str(result.get("from_name")), chosen[0] if len(chosen) == 1 else chosen
            choices.setdefault(f"{value['start']} {value.get('end')}", []).append(pair)
        else:
            cats |= dict.fromkeys(map(str, chosen), 1.0)
    if len(targets) > 1:
        raise Invalid("its entities point into more than one text")
    for index, (entity, mention) in enumerate(entities if choices else ()):
        pairs = choices.get(f"{entity.start} {entity.end}", ())
        entities[index] = entity._replace(attributes=tuple(pairs)), mention
    # Its early versions counted UTF-16 units, and a browser may drop the CR of CRLF.
    entities = in_characters(text, entities, utf16=False)
    return Unchecked(as_annotated(text, entities, tally) if "\r" in text else text, entities, cats)


def _entities(text: str, value: Row) -> Iterator[Written]:
    for label in get(value, "labels", list) or [None]:
        entity, mention = written(value.get("start"), value.get("end"), label, value.get("text"))
        # The editor writes a line break in a mention as a backslash and an n.
        if mention and "\\n" not in text[entity.start : entity.end]:
            mention = mention.replace("\\n", "\n")
        yield entity, mention


def read(source: CorpusFile) -> Iterator[Record]:
    # JSON-MIN repeats a task for each of its annotations.
    latest: dict[object, tuple[int, str, Row]] = {}
    for number, where, row in rows(source):
        task = str(row["id"]) if "annotation_id" in row and "id" in row else number
        source.tally.remark(_FURTHER, task in latest)
        if task not in latest or _priority(row) >= _priority(latest[task][2]):
            latest[task] = number, where, row
    names = _text_fields(row for *_, row in latest.values())
    return read_rows(source, partial(_parse, names), latest.values())


def write(records: Iterable[Record], tally: Tally) -> Iterator[str]:
    """Tasks for a page with `<Labels name="label" toName="text">` and `<Text name="text">`."""
    yield "["
    for number, record in enumerate(records):
        left_out = len(record.entities) - len(record.unbroken)
        tally.remark("Broken entities that Label Studio cannot hold, left out", left_out)
        results = [
            {
                "id": f"e{index}",
                "from_name": "label",
                "to_name": "text",
                "type": "labels",
                "value": {"start": a, "end": b, "text": record.text[a:b], "labels": [label]},
                **({} if confidence is None else {"score": confidence}),
            }
            for index, (a, b, label, confidence, *_) in enumerate(record.unbroken)
        ]
        task = {
            "data": {"text": record.text, "group": record.group},
            "predictions": [{"model_version": "spacy-cner", "result": results}],
        }
        yield f"{',' * (number > 0)}\n{json.dumps(task, ensure_ascii=False)}"
    yield "\n]\n"

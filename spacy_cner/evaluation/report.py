"""The evaluation as one HTML page that needs nothing else."""

import base64
import hashlib
import json
from collections import Counter
from collections.abc import Iterator, Sequence
from importlib.resources import files
from typing import Any

from jinja2 import Environment, StrictUndefined

from spacy_cner.colours import colour_of
from spacy_cner.evaluation import summary
from spacy_cner.evaluation.markup import STYLE, highlight
from spacy_cner.evaluation.pairing import (
    BOUNDARY,
    CORRECT,
    ERROR_KINDS,
    LABEL,
    MISSED,
    SPURIOUS,
    Match,
)
from spacy_cner.evaluation.results import Result

COMMON_ERRORS = 10
MEANINGS = {
    BOUNDARY: "right label, wrong edges",
    LABEL: "overlaps an answer of another label",
    MISSED: "an answer with no prediction",
    SPURIOUS: "a prediction with no answer",
}


def render(results: Sequence[Result], scores: dict[str, Any], title: str) -> Iterator[str]:
    """The page, in pieces. It holds the full text of every record."""
    script = _asset("report.js")
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    environment.filters.update(percent=summary.percent, colour=colour_of)
    matches = [match for result in results for match in result.matches]
    return environment.from_string(_asset("report.html")).generate(
        title=title,
        style=STYLE + _asset("report.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        scores=scores,
        summary=summary,
        labels=list(scores["strict"]["by_label"]),
        meanings=MEANINGS,
        confusion=Counter(map(_labels, matches)),
        common=_common_errors(results),
        records=map(_record, results),
    )


def _asset(name: str) -> str:
    return files(__package__).joinpath("page", name).read_text(encoding="utf-8")


def _labels(match: Match) -> tuple[str, ...]:
    return tuple(mention.label if mention else "" for mention in match)


def _common_errors(results: Sequence[Result]) -> dict[str, list[tuple[Any, int]]]:
    counts: dict[str, Counter[Any]] = {kind: Counter() for kind in ERROR_KINDS}
    for result in results:
        for match in result.matches:
            if match.kind != CORRECT:
                counts[match.kind][tuple(m and (result.text_of(m), m.label) for m in match)] += 1
    return {kind: count.most_common(COMMON_ERRORS) for kind, count in counts.items()}


def _record(result: Result) -> dict[str, Any]:
    errors = [match for match in result.matches if match.kind != CORRECT]
    text, left_out = result.record.text, result.left_out
    gold = {match.gold: match.kind for match in errors if match.gold}
    gold.update(dict.fromkeys([*left_out.answers, *left_out.inside], "ignored"))
    predicted = {match.predicted: match.kind for match in errors if match.predicted}
    predicted.update(dict.fromkeys(left_out.predictions, "ignored"))
    # What the page's filters ask of an error: its kind, both labels, and its text on each side.
    facts = {(e.kind, *_labels(e), *(result.text_of(m) for m in e if m)) for e in errors}
    return {
        "name": result.record.id,
        "counts": Counter(match.kind for match in result.matches),
        "errors": json.dumps(sorted(facts), ensure_ascii=False),
        "gold": highlight(text, [*result.gold, *left_out.answers, *left_out.inside], gold),
        "predicted": highlight(text, [*result.predicted, *left_out.predictions], predicted),
    }

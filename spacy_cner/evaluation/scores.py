"""The scores of a pipeline on a corpus, as fractions, in the form that is saved as JSON."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

from spacy_cner.evaluation import bootstrap
from spacy_cner.evaluation.confidence import calibration, precision_recall_curve
from spacy_cner.evaluation.pairing import BOUNDARY, CORRECT, ERROR_KINDS, Match
from spacy_cner.evaluation.results import Result, divide_nested, inner_answers
from spacy_cner.evaluation.tokens import token_scores

FORMAT = 1


def score(results: Sequence[Result], seen: Callable[[str], bool] | None = None) -> dict[str, Any]:
    """Score results that hold at least one answer. `seen` says if training had a mention's text.

    A score that cannot be computed is left out. docs/evaluation.md defines each one.
    """
    matches = [match for result in results for match in result.matches]
    strict, overlap = _by_label(matches, {CORRECT}), _by_label(matches, {CORRECT, BOUNDARY})
    kinds = Counter(match.kind for match in matches)
    calibrated = calibration(matches)
    scores = {
        "format": FORMAT,
        "records": len(results),
        "strict": strict,
        "overlap": overlap,
        "macro_f": strict.pop("macro_f"),
        "overlap_macro_f": overlap.pop("macro_f"),
        "tokens": token_scores(results),
        "interval": _interval(results, list(strict["by_label"])),
        **(_recall_by_novelty(results, seen) if seen else {}),
        "inner": _recall_of_inner(results),
        "inner_predictions": sum(len(divide_nested(r.predicted)[1]) for r in results),
        "errors": {kind: kinds[kind] for kind in ERROR_KINDS},
        "calibration": calibrated,
        "curve": precision_recall_curve(matches) if calibrated else None,
        "overlapping_answers": sum(map(_overlapping_answers, results)),
        "left_out": {
            "predictions": sum(len(result.left_out.predictions) for result in results),
            "answers": sum(len(result.left_out.answers) for result in results),
            "answers_inside": sum(len(result.left_out.inside) for result in results),
        },
    }
    return {name: value for name, value in scores.items() if value is not None}


def prf(correct: int, predicted: int, gold: int) -> dict[str, Any]:
    return {
        "p": correct / max(predicted, 1),
        "r": correct / max(gold, 1),
        "f": 2 * correct / max(predicted + gold, 1),
        "correct": correct,
        "predicted": predicted,
        "gold": gold,
    }


def _by_label(matches: Sequence[Match], accepted: set[str]) -> dict[str, Any]:
    gold = Counter(m.gold.label for m in matches if m.gold)
    predicted = Counter(m.predicted.label for m in matches if m.predicted)
    correct = Counter(m.gold.label for m in matches if m.gold and m.kind in accepted)
    labels = {name: prf(correct[name], predicted[name], gold[name]) for name in gold | predicted}
    return {
        **prf(correct.total(), predicted.total(), gold.total()),
        "macro_f": sum(labels[name]["f"] for name in gold) / len(gold),
        "by_label": dict(sorted(labels.items())),
    }


def _interval(results: Sequence[Result], labels: list[str]) -> dict[str, Any] | None:
    counts = bootstrap.counts_by_group(results, labels).sum(axis=1)
    if len(counts) < 2:
        return None
    samples = [prf(*totals) for totals in bootstrap.resampled(counts).tolist()]
    bounds = {name: bootstrap.bounds([sample[name] for sample in samples]) for name in "prf"}
    return bounds | bootstrap.basis(len(counts))


def _recall_by_novelty(results: Sequence[Result], seen: Callable[[str], bool]) -> dict[str, Any]:
    found: dict[str, list[bool]] = {"seen": [], "unseen": []}
    for result in results:
        for match in result.matches:
            if match.gold:
                name = "seen" if seen(result.text_of(match.gold)) else "unseen"
                found[name].append(match.kind == CORRECT)
    return {name: _recall(hits) for name, hits in found.items()}


def _recall_of_inner(results: Sequence[Result]) -> dict[str, Any] | None:
    hits = []
    for result in results:
        inner = inner_answers(result.record)
        hits += [m.kind == CORRECT for m in result.matches if m.gold and m.gold[:3] in inner]
    return _recall(hits) if hits else None


def _recall(hits: list[bool]) -> dict[str, Any]:
    return {"r": sum(hits) / len(hits) if hits else None, "correct": sum(hits), "gold": len(hits)}


def _overlapping_answers(result: Result) -> int:
    """The fewest answers that any flat set of entities, such as `doc.ents`, must miss."""
    missed = end = 0
    for answer in sorted(result.gold, key=lambda answer: answer.end):
        if answer.start < end:
            missed += 1
        else:
            end = answer.end
    return missed

"""Scores as a table and sentences, for the terminal and the page alike."""

from typing import Any

HEADER = ("Label", "Answers", "Predicted", "P", "R", "F1", "Overlap P", "Overlap R", "Overlap F1")
BASE_HEADER = ("Label", "Answers", "Base F1", "Model F1", "Difference", "95% interval")
# With fewer groups than this, a bootstrap interval is too narrow.
ENOUGH_GROUPS = 20
_RECALLS = {"seen": "seen in training", "unseen": "unseen in training", "inner": "inner entities"}


def percent(fraction: float | None) -> str:
    return "n/a" if fraction is None else f"{100 * fraction:.1f}"


def label_rows(scores: dict[str, Any]) -> list[list[str]]:
    """A row under `HEADER` for each label, then one for all."""
    strict, overlap = scores["strict"], scores["overlap"]
    rows = [(name, row, overlap["by_label"][name]) for name, row in strict["by_label"].items()]
    return [
        [name, str(exact["gold"]), str(exact["predicted"])]
        + [percent(row[key]) for row in (exact, loose) for key in "prf"]
        for name, exact, loose in [*rows, ("All", strict, overlap)]
    ]


def findings(scores: dict[str, Any]) -> list[tuple[str, str, str]]:
    """The headline figures, each as a name, a value and what the value rests on."""
    basis = "no interval from a single group"
    if interval := scores.get("interval"):
        low, high = map(percent, interval["f"])
        basis = f"{interval['level']:.0%} interval {low} to {high}, {interval['groups']} groups"
    lines = [
        ("Strict F1", percent(scores["strict"]["f"]), basis),
        ("Macro F1", percent(scores["macro_f"]), "mean of the answers' labels"),
    ]
    tokens = scores["tokens"]
    lines.append(("Token micro F", percent(tokens["micro_f"]), "characters, outside ones too"))
    lines.append(("Token macro F", percent(tokens["macro_f"]), "characters, mean of the labels"))
    for key, name in _RECALLS.items():
        if row := scores.get(key):
            basis = f"{row['correct']} of {row['gold']} answers"
            lines.append((f"Recall, {name}", percent(row["r"]), basis))
    if calibration := scores.get("calibration"):
        basis = f"{calibration['count']} predictions"
        lines.append(("Calibration error", f"{calibration['ece']:.3f}", basis))
    return lines


def caveats(scores: dict[str, Any]) -> list[str]:
    """Sentences on what the scores left out, and what limits them."""
    lines = []
    if ignored := scores.get("ignored"):
        left_out = scores["left_out"]
        line = f"Left out as {', '.join(ignored)}: {left_out['predictions']} predictions, "
        line += f"{left_out['answers']} answers"
        if inside := left_out["answers_inside"]:
            line += f", and {inside} ANATOMY answers inside SYMPTOM predictions"
        lines.append(f"{line}.")
    if skipped := scores.get("skipped"):
        lines.append(f"Invalid records left out of the scores: {skipped}.")
    if scores.get("outermost"):
        lines.append("Inner answers and inner predictions are left out.")
    inner = scores["inner_predictions"]
    if (count := scores["overlapping_answers"]) and not inner:
        lines.append(
            f"Answers overlap and predictions do not, so at least {count} count as misses."
        )
    if inner and "inner" not in scores:
        lines.append(
            f"No answer lies inside another, and {inner} predictions do. "
            "Use --outermost to leave those out."
        )
    labels = scores["strict"]["by_label"]
    if unknown := [name for name, row in labels.items() if not row["gold"]]:
        lines.append(
            f"No answer has the label {', '.join(unknown)}, so all such predictions count as "
            "errors. Use --ignore to leave a label out, or --label to rename the answers' labels."
        )
    return lines


def _signed(fraction: float) -> str:
    return f"{100 * fraction:+z.1f}"


def base_rows(base: dict[str, Any]) -> list[list[str]]:
    """A row under `BASE_HEADER` for each label, for those that the base has, and for all."""
    totals = {"Shared labels": base.get("shared"), "All": base["all"]}
    return [
        [
            name,
            str(row["model"]["gold"]),
            *(percent(row[side]["f"]) for side in ("base", "model")),
            _signed(row["difference"]),
            " to ".join(map(_signed, row.get("interval", ()))) or "n/a",
        ]
        for name, row in [*base["by_label"].items(), *totals.items()]
        if row
    ]


def base_verdict(base: dict[str, Any]) -> str:
    """A sentence on whether the model beats the base, on the labels that both have."""
    if len(base["lacks"]) == len(base["by_label"]):
        return "The base has none of the answers' labels, so the two cannot be compared."
    row = base.get("shared", base["all"])
    low, high = row.get("interval", (0, 0))
    scope = " on the labels that both have" if "shared" in base else ""
    line = f"The model's F1 differs from the base's by {_signed(row['difference'])}{scope}"
    if base["groups"] < ENOUGH_GROUPS:
        return (
            f"{line}; to trust that, test on {ENOUGH_GROUPS} groups or more, not {base['groups']}."
        )
    if low <= 0 <= high:
        return f"{line}, which may be the luck of these notes."
    return f"{line}: the model is {'better' if low > 0 else 'worse'}."


def base_caveats(base: dict[str, Any]) -> list[str]:
    """Sentences on the labels that the base and the answers do not share."""
    lines = []
    if pairs := [f"{old} as {new}" for old, new in base["read_as"].items()]:
        lines.append(f"The base's labels are read under the answers' names: {', '.join(pairs)}.")
    if base["lacks"]:
        lines.append(f"The base has no {', '.join(base['lacks'])}, and misses all such answers.")
    for side, counts in base["left_out"].items():
        if listed := ", ".join(f"{count} {label}" for label, count in counts.items()):
            lines.append(f"Not compared, as no answer has their label: the {side}'s {listed}.")
    return lines

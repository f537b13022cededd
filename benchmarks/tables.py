"""Rewrite the tables of docs/, each under its marker, from benchmarks/scores."""

import json
import re
from statistics import mean, stdev

from runs import (
    CCKS,
    COUNTS,
    CURVE,
    FIFTY,
    FIRST,
    FOLDS,
    FOUR,
    PARTS,
    ROOT,
    RUNS,
    SECOND,
    SHIPPED,
    TENTH,
)

NOTE_TYPES = {
    "出院情况": "Discharge",
    "诊疗经过": "Course",
    "病史特点": "History",
    "一般项目": "General",
}


def scores(corpus, system):
    runs = RUNS + FOLDS + FIFTY + CURVE
    paths = (run.path for run in runs if (run.corpus, run.system) == (corpus, system))
    return [json.loads(path.read_text("utf-8")) for path in paths if path.exists()]


def values(runs, *keys):
    for key in keys:
        runs = [run[key] for run in runs if run.get(key) is not None]
    return runs


def percent(runs, *keys):
    return f"{100 * mean(found):.1f}" if (found := values(runs, *keys)) else ""


def f1(runs):
    spread = f" ± {100 * stdev(values(runs, 'f')):.1f}" if len(runs) > 1 else ""
    return percent(runs, "f") + spread


def minutes(runs):
    return f"{mean(found) / 60:.1f}" if (found := values(runs, "seconds")) else ""


def published(*figures):
    return " / ".join(f"{figure:.2f}" for figure in figures if figure)


def shipped():
    yield (
        "Corpus|System|Seeds|Test F1|P|R|Unseen recall|Inner recall|Dev F1|Calibration error"
        "|CPU minutes"
    )
    for corpus in (*SHIPPED, FIFTY[0].corpus):
        for system in ("lattice", "distilled", "fast", "crfsuite"):
            if runs := scores(corpus, system):
                name = "CRFsuite" if system == "crfsuite" else f"`{system}`"
                rest = [percent(runs, key) for key in ("p", "r", "unseen", "inner", "dev")]
                ece = f"{mean(found):.3f}" if (found := values(runs, "ece")) else ""
                yield [f"`{corpus}`", name, len(runs), f1(runs), *rest, ece, minutes(runs)]


def labels():
    yield "Corpus|F1 of `lattice` by label"
    for corpus in SHIPPED:
        if runs := scores(corpus, "lattice"):
            cells = (f"`{x}` {percent(runs, 'by_label', x)}" for x in runs[0]["by_label"])
            yield [f"`{corpus}`", ", ".join(cells)]


def curve():
    yield "Labelled notes|At random|Their characters|By `select`|Their characters"
    for count in COUNTS:
        row = [count]
        for way in ("random", "select"):
            runs = scores(f"ccks2019-{way}-{count}", "lattice")
            row += f1(runs), "".join(f"{size:,}" for size in values(runs, "characters"))
        yield row


def parts():
    yield "Recipe|F1|By fold, then seed|CPU minutes a run"
    for part, (name, _) in PARTS.items():
        runs = scores(FOLDS[0].corpus, part)
        each = ", ".join(percent([run], "f") for run in runs)
        yield [name, percent(runs, "f"), each, minutes(runs)]


def first():
    yield (
        "System|`papers/`|Seeds|CCKS-2019 test|Dev|Published|Unseen recall|CPU minutes"
        "|CCKS-2017 test|Published"
    )
    for system, (name, theirs_2019, theirs_2017) in FIRST.items():
        runs, other = (scores(corpus, system) for corpus in CCKS)
        yield [
            *(name, f"`{system.removeprefix('papers/')}`", len(runs), f1(runs)),
            *(percent(runs, "dev"), published(theirs_2019), percent(runs, "unseen")),
            *(minutes(runs), f1(other), published(theirs_2017)),
        ]


def measures(runs, *keys):
    return [percent(runs, *keys, key) for key in ("micro_f", "macro_f", "entity_accuracy")]


def second():
    yield (
        "System|Seeds|Strict F1|Micro F|Macro F|Accuracy|CPU minutes"
        "|Published micro F|Published accuracy"
    )
    for system, (name, *theirs) in SECOND.items():
        runs = scores("ccks2017", system)
        ours = len(runs), f1(runs), *measures(runs, "tokens"), minutes(runs)
        yield [name, *ours, published(*theirs[::2]), published(*theirs[1::2])]


def types():
    yield "|".join(["System", *(f"{english} ({name})" for name, english in NOTE_TYPES.items())])
    for system, (name, *_) in SECOND.items():
        runs = scores("ccks2017", system)
        yield [name, *(" / ".join(measures(runs, "by_type", kind)) for kind in NOTE_TYPES)]


def tenth():
    yield "System|Seeds|Strict F1|Micro F|Macro F|Accuracy|CPU minutes"
    for system in FOUR:
        runs = scores(f"ccks2017{TENTH}", system)
        yield [SECOND[system][0], len(runs), f1(runs), *measures(runs, "tokens"), minutes(runs)]


def filled(page):
    for table in (shipped, labels, curve, parts, first, second, types, tenth):
        header, *rows = table()
        names = header.split("|")
        lines = [f"| {' | '.join(map(str, row))} |\n" for row in (names, *rows)]
        lines.insert(1, "|---" * len(names) + "|\n")
        marker = f"<!-- benchmarks/tables.py: {table.__name__} -->\n"
        page = re.sub(re.escape(marker) + r"(\|.*\n)*", marker + "".join(lines), page)
    return page


def write():
    for path in (ROOT / "docs/results.md", ROOT / "docs/labelling.md"):
        path.write_text(filled(path.read_text("utf-8")), "utf-8")


if __name__ == "__main__":
    write()

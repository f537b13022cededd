"""Score pipelines on labelled notes laid out as hospitals' systems export them.

    python benchmarks/exports.py corpus/ccks2019/test.spacy MODEL [MODEL ...]

The first table gives strict F1 on each form of the notes, with the answers moved to their new
offsets. The second gives recall on each note's diseases and drugs, listed under a heading.
"""

import argparse
import html
import random
import time
from itertools import accumulate
from pathlib import Path

import rjieba
import spacy
from opencc import OpenCC

from spacy_cner.corpus import Entity, Record
from spacy_cner.corpus.docbin import read_docbin
from spacy_cner.evaluation.results import compare, predict
from spacy_cner.evaluation.scores import score
from spacy_cner.text.view import clean_view

TRADITIONAL = OpenCC("s2tw")
# A form takes a note as one [before, character, after] for each character, and changes them.


def traditional(cells, rng):
    converted = TRADITIONAL.convert("".join(cell[1] for cell in cells))
    for cell, char in zip(cells, converted, strict=True):
        cell[1] = char


def between_characters(cells, rng):
    for cell in cells[:-1]:
        cell[2] += " "


def between_words(cells, rng):
    ends = list(accumulate(map(len, rjieba.cut("".join(cell[1] for cell in cells)))))
    for end in ends[:-1]:
        cells[end - 1][2] += " "


def wrapped(cells, rng, line_end="\n"):
    width = rng.randint(20, 40)
    for cell in cells[width - 1 : -1 : width]:
        cell[2] += line_end


def wrapped_crlf(cells, rng):
    wrapped(cells, rng, "\r\n")


def wrapped_by_columns(cells, rng):
    width, used = 2 * rng.randint(20, 40), 0
    for cell in cells:
        size = 1 if cell[1].isascii() else 2
        if (used := used + size) > width:
            cell[0], used = "\n" + cell[0], size


def marked_up(cells, rng):
    """Paragraphs, spans that begin anywhere, and references; a third are escaped once more."""
    named = {"“": "&ldquo;", "”": "&rdquo;", "×": "&times;", "°": "&deg;", " ": "&nbsp;"}
    twice, inside = rng.random() < 1 / 3, False
    for cell in cells:
        if cell[1] == "。" and rng.random() < 0.3:
            cell[2] += rng.choice(["<br/>", "</p><p>"])
        if rng.random() < 0.04:
            inside = not inside
            cell[0] += '<span style="font-size: 18px;">' if inside else "</span>"
        cell[1] = named.get(cell[1]) or html.escape(cell[1])
    cells[0][0], cells[-1][2] = "<p>" + cells[0][0], cells[-1][2] + "</p>"
    for cell in cells if twice else ():
        cell[:] = map(html.escape, cell)


def invisible(cells, rng):
    for cell in rng.sample(cells, len(cells) // 20):
        cell[2] += rng.choice("\u200b\u200c\u200d\u2060\ufeff\xad")


def mixture(cells, rng):
    spacing = rng.choice([None, between_characters, between_words])
    for form in filter(None, (traditional, spacing, wrapped_crlf, invisible, marked_up)):
        form(cells, rng)


FORMS = {
    "Clean": lambda cells, rng: None,
    "Traditional characters": traditional,
    "Spaces between characters": between_characters,
    "Spaces between words": between_words,
    "Wrapped at 20 to 40 characters, LF": wrapped,
    "The same, CRLF": wrapped_crlf,
    "Wrapped at 40 to 80 columns": wrapped_by_columns,
    "HTML": marked_up,
    "Invisible characters": invisible,
    "A mixture": mixture,
}
# What stands before item n, and between items.
LISTS = {
    "Joined by 、": ("", "、"),
    "One a line": ("", "\n"),
    "Numbered lines": ("{}.", "\n"),
    "Bulleted lines": ("• ", "\n"),
    "Tabs": ("", "\t"),
    "Spaces": ("", " "),
}
HEADINGS = {"DISEASE": "出院诊断：", "DRUG": "出院带药："}


def laid_out(record, form):
    cells = [["", char, ""] for char in record.text]
    form(cells, random.Random(record.text))
    parts = [part for cell in cells for part in cell]
    edges = list(accumulate(map(len, parts), initial=0))
    moved = (Entity(edges[3 * e.start + 1], edges[3 * e.end - 1], e.label) for e in record.entities)
    return Record(record.id, "".join(parts), record.group, tuple(moved))


def listed(records, label, marker, separator):
    for record in records:
        names = (record.text[e.start : e.end].strip() for e in record.flat if e.label == label)
        if len(names := list(dict.fromkeys(names))) > 1:
            text, entities = HEADINGS[label] + "\n" * (separator == "\n"), []
            for number, name in enumerate(names, 1):
                text += separator * (number > 1) + marker.format(number) + name
                entities.append(Entity(len(text) - len(name), len(text), label))
            yield Record(record.id, text, record.group, tuple(entities))


def strict(nlp, records, ignore=()):
    pairs = zip(records, predict(nlp, records), strict=True)
    return score([compare(record, found, ignore=ignore) for record, found in pairs])["strict"]


def share_of_view(nlp, texts):
    seconds = []
    for work in (lambda: [clean_view(text) for text in texts], lambda: list(nlp.pipe(texts))):
        start = time.process_time()
        work()
        seconds.append(time.process_time() - start)
    return seconds[0] / seconds[1]


def growth(unit):
    """The time for a million characters of `unit`, over that for a tenth of them."""
    seconds = []
    for size in (100_000, 1_000_000):
        start = time.process_time()
        clean_view(unit * (size // len(unit)))
        seconds.append(time.process_time() - start)
    return f"{unit!r} {seconds[1]:.2f} s, {seconds[1] / seconds[0]:.0f}x"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("docbin", type=Path)
    parser.add_argument("models", nargs="+")
    parser.add_argument("--ignore", nargs="*", default=[], help="labels to leave out")
    parser.add_argument("--lists-only", action="store_true")
    args = parser.parse_args()
    records, models = read_docbin(args.docbin), list(map(spacy.load, args.models))

    def row(name, cells):
        print(f"| {name} | {' | '.join(cells)} |", flush=True)

    if not args.lists_only:
        row("F1", args.models)
        for name, form in FORMS.items():
            notes = [laid_out(record, form) for record in records]
            row(name, (f"{100 * strict(nlp, notes, args.ignore)['f']:.1f}" for nlp in models))
        texts = [record.text for record in records]
        row("The view's share of the time", (f"{share_of_view(n, texts):.1%}" for n in models))
        print(*map(growth, ["<", "&", " ", "<p ", "&amp;", "胃 "]), sep="; ")
    row("Recall, diseases / drugs", args.models)
    for name, layout in LISTS.items():
        lists = [list(listed(records, label, *layout)) for label in HEADINGS]
        row(name, (" / ".join(f"{100 * strict(n, x)['r']:.1f}" for x in lists) for n in models))


if __name__ == "__main__":
    main()

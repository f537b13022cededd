import csv
import json
import random
from pathlib import Path

import pytest
import spacy
from hypothesis import given, settings
from hypothesis import strategies as st
from spacy.language import Language

from spacy_cner.annotate.pool import sample
from spacy_cner.annotate.selection import select_notes
from spacy_cner.corpus import read_corpus
from spacy_cner.io.notes import Note
from spacy_cner.pipeline.attributes import CONFIDENCE

seeded = settings(derandomize=True, deadline=None, max_examples=40, database=None)


def filler(seed, size=60):
    """Text that shares next to nothing with that of another seed."""
    return "".join(chr(0x3400 + n) for n in random.Random(seed).sample(range(6000), size))


NOTES = [f"{filler(n, 30)}腹痛{n}天，高血压。{filler(n + 99, 30)}" for n in range(12)]


@pytest.fixture(scope="module")
def rules(ruler):
    return spacy.load(ruler)


@pytest.fixture
def select(cli, ruler, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with Path("notes.csv").open("w", encoding="gb18030", newline="") as file:
        csv.writer(file).writerows(
            [("病案号", "病历"), *((n // 2, t) for n, t in enumerate(NOTES))]
        )

    def run(out, *options, source="notes.csv", status=0):
        columns = ["--text", "病历", "--patient", "病案号"] * (source == "notes.csv")
        return cli("cner", "select", ruler, source, out, *columns, *options, status=status)

    return run


def texts(path):
    return [record.text for record in read_corpus(path)[0]]


@Language.component("doubts_fever")
def doubts_fever(doc):
    for ent in doc.ents:
        CONFIDENCE.set(ent, 0.5 if ent.text == "发热" else 0.99)
    return doc


def test_doubtful_entities_come_before_sure_ones_and_those_before_none(ruler):
    nlp = spacy.load(ruler)
    nlp.add_pipe("doubts_fever")
    notes = [filler(n) + word for n, word in enumerate(["出院", "腹痛", "发热"])]
    assert select_notes(nlp, notes, 3) == [2, 1, 0]


def test_common_phrases_come_first_but_not_twice(rules):
    common, other, rare = (filler(seed, 30) for seed in "abc")
    notes = [p + filler(n, 30) for n, p in enumerate([rare, other, other, common, common, common])]
    assert [notes[i][:30] for i in select_notes(rules, notes, 2)] == [common, other]
    assert select_notes(rules, notes, 1, labelled=[common])[0] in (1, 2)


def test_length_alone_does_not_win(rules):
    assert select_notes(rules, [filler(0, 100), filler(1, 30) + "高血压腹痛发热"], 1) == [1]


def test_near_copies_and_blank_notes_are_never_chosen(rules):
    note = NOTES[3]
    copies = [note, note.replace("3天", "7 天"), f"<p>{note[:20]}改{note[21:]}</p>", note[5:]]
    assert len(select_notes(rules, [*copies, "", " \n", "<br>"], 9)) == 1
    sentences = [note[start : start + 8] for start in range(0, len(note), 8)]
    for labelled in ([note], sentences):
        assert select_notes(rules, [*copies, NOTES[4]], 9, labelled=labelled) == [4]
    assert select_notes(rules, ["腹痛", "发热"], 2, labelled=["头晕", "腹 痛"]) == [1]


@seeded
@given(st.lists(st.text("腹痛发热胃 1\n<b>𬌗", max_size=20), max_size=6), st.integers(0, 6))
def test_a_smaller_choice_is_the_start_of_a_larger_one(rules, notes, n):
    every = select_notes(rules, notes[1:], 9, labelled=notes[:1])
    assert select_notes(rules, notes[1:], n, labelled=notes[:1]) == every[:n]
    assert len({notes[0], *(notes[1:][i] for i in every)}) == len(every) + 1 if notes else not every


@seeded
@given(st.permutations(NOTES * 2))
def test_the_sample_is_bounded_and_ignores_order_and_repeats(shuffled):
    first, second = (
        [note.text for note in sample((Note("", "", text) for text in notes), 5, 100).notes]
        for notes in (NOTES, shuffled)
    )
    assert first == second and len(set(first)) == 5


@pytest.mark.parametrize("out", ["a.jsonl", "a.spacy", "a.txt"])
def test_chosen_notes_are_written_with_their_entities_and_patients(select, out):
    assert "Read 12 notes, and chose 4 among 12" in select(out, "--n", 4)
    records, _ = read_corpus(out)
    assert len({record.text for record in records}) == 4
    for record in records:
        assert [record.text[e.start : e.end] for e in record.entities] == ["腹痛", "高血压"]
        assert out == "a.txt" or record.group == f"patient {NOTES.index(record.text) // 2}"


def test_a_second_round_leaves_out_the_first(select, cli):
    select("first.json", "--n", 8)
    tasks = json.loads(Path("first.json").read_text("utf-8"))
    Path("data/ward/unlabelled").mkdir(parents=True)
    Path("data/ward/unlabelled/notes.txt").write_text("\n".join(NOTES), "utf-8")
    corrected = [{"data": task["data"], "annotations": task["predictions"]} for task in tasks]
    Path("data/ward/first.json").write_text(json.dumps(corrected), "utf-8")
    cli("cner", "prepare", "ward", "data", "corpus", "--no-thuocl")
    for labelled in ("data/ward", "data/ward/first.json", "corpus"):
        output = select("second.txt", "--n", 8, "--labelled", labelled, "--overwrite")
        assert "already labelled, left out: 8" in output
        assert sorted(texts("second.txt") + texts("data/ward/first.json")) == sorted(NOTES)
    output = select("third.txt", "--labelled", "corpus", "--labelled", "second.txt", status=1)
    assert "no note is left" in output and not Path("third.txt").exists()


def test_unusable_notes_are_counted_by_place(select):
    rows = [{"text": NOTES[0]}, {"text": NOTES[1] * 2}, {"text": ["张三"]}, {"text": NOTES[0][1:]}]
    Path("a.jsonl").write_text("\n".join(map(json.dumps, rows)), "utf-8")
    output = select("out.txt", "--max-length", 100, source="a.jsonl")
    assert "a.jsonl, line 3: the text is missing" in output and "张三" not in output
    assert "(--max-length): 1" in output and "near-copies" in output
    assert len(texts("out.txt")) == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["out.csv"], "end the name in"),
        (["done.txt"], "exists"),
        (["done.txt", "--labelled", "done.txt", "--overwrite"], "is inside, the input"),
        (["out.txt", "--labelled", "missing"], "no such file"),
        (["out.txt", "--labelled", "notes.csv"], "not labelled text"),
        (["out.txt", "--sample", 3], "less than --n"),
    ],
)
def test_a_refusal_writes_nothing(select, arguments, message):
    Path("done.txt").write_text("[胃癌|DISEASE]", "utf-8")
    assert message in select(*arguments, status=1)
    assert sorted(path.name for path in Path().iterdir()) == ["done.txt", "notes.csv"]
    assert texts("done.txt") == ["胃癌"]

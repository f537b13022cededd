import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spacy_cner.corpus import Entity, Record, read_corpus
from spacy_cner.corpus.tally import Tally
from spacy_cner.corpus.writing import write_corpus
from spacy_cner.errors import CnerError

PIECES = [*"胃O[]【】［］|｜\\nu \t\r\n\n\0\x85\u2028\u3000\ufeff𬌗", "|DRUG]", "u0041", " B-X"]
PIECES += ["# spacy-cner inline 1", '{"label": []}', "|||0 1 "]


@pytest.fixture
def read(tmp_path):
    def read(text, name="notes.txt", encoding="utf-8", **options):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return read_corpus(tmp_path / name, **options)

    return read


def mentions(record):
    return [(record.text[e.start : e.end], e.label) for e in record.entities]


@pytest.mark.parametrize(("end", "encoding"), [("\n", "utf-8"), ("\r\n", "gb18030")])
def test_paragraphs_are_notes_and_entities_nest(read, end, encoding):
    text = "\n行[[胃|ANATOMY]癌根治术|OPERATION]，\n恢复可。\n \n\n无不适。\n\n予[顺铂|药物]"
    records, tally = read(text.replace("\n", end), encoding=encoding)
    assert [r.text for r in records] == ["行胃癌根治术，\n恢复可。", "无不适。", "予顺铂"]
    assert [mentions(r) for r in records] == [
        [("胃", "ANATOMY"), ("胃癌根治术", "OPERATION")],
        [],
        [("顺铂", "药物")],
    ]
    assert [r.id for r in records] == ["notes.txt:2", "notes.txt:6", "notes.txt:8"]
    assert len({r.group for r in records}) == 3 and tally.formats == {"inline": 1}


@pytest.mark.parametrize(
    "written", ["[胃癌｜DISEASE]", "【胃癌|DISEASE】", "［胃癌｜DISEASE］", "[胃癌| DISEASE ]"]
)
def test_what_a_chinese_keyboard_types(read, written):
    [record], _ = read(f"患{written}。")
    assert (record.text, mentions(record)) == ("患胃癌。", [("胃癌", "DISEASE")])


def test_other_brackets_bars_and_backslashes_are_text(read):
    before = r"【主诉】[1|2] a] 姓名|性别 3\4 (0,[1 "
    [record], _ = read(before + "[维生素[B]片|DRUG]")
    assert (record.text, mentions(record)) == (before + "维生素[B]片", [("维生素[B]片", "DRUG")])


@pytest.mark.parametrize(
    "typo",
    [
        "[胃癌|DISEASE",
        "[胃癌|DISEASE，予[顺铂|DRUG]",
        "[[胃|ANATOMY癌根治术|OPERATION]",
        "胃癌|DISEASE]",
        "[胃癌]|DISEASE]",
        "(顺铂|DRUG)",
        "[胃癌|]",
        "[|DISEASE]",
    ],
)
def test_a_typo_names_its_line_and_not_its_text(read, typo):
    text = f"[顺铂|DRUG]\n\n入院。\n患{typo}\n出院。\n"
    with pytest.raises(CnerError, match=r"notes.txt, line 4: an entity [ -~]+$"):
        read(text)
    records, tally = read(text, skip_invalid=True)
    assert len(records) == len(tally.skipped) == 1


def test_other_files_are_not_taken_for_inline_text(read):
    note = "见[胃癌|DISEASE]"
    for name, text in {
        "doccano": json.dumps({"text": note, "label": [[0, 1, "A"]]}, ensure_ascii=False),
        "chip2020": f"{note}|||0 0 dis|||",
        "bio": f"{note} O\n胃 B-A\n",
    }.items():
        assert read(text)[1].formats == {name: 1}
    for text in ("【入院记录|内科】血钾[3.5-5.5]，姓名|性别", f'{{"text": "{note}"}}'):
        with pytest.raises(CnerError, match="not labelled text"):
            read(text)
    with pytest.raises(CnerError, match="line 1: an entity"):
        read("[胃癌|DISEASE")
    with pytest.raises(CnerError, match="newer spacy-cner"):
        read("# spacy-cner inline 2\n\n胃癌")


def test_what_is_written_is_easy_to_read_and_losses_are_counted(tmp_path):
    entities = (Entity(4, 5, "A"), Entity(4, 6, "B"), Entity(5, 8, "CROSSING"))
    records = [Record("1", "【诊断】胃癌术后\n好转", "patient 7", entities), Record("2", "a|b")]
    write_corpus(records, tmp_path / "a.txt", tally := Tally())
    assert (tmp_path / "a.txt").read_text(encoding="utf-8") == (
        "# spacy-cner inline 1\n\n【诊断】[[胃|A]癌|B]术后\n好转\n\na\\|b\n"
    )
    assert list(tally.remarks.values()) == [1, 1]


@st.composite
def records(draw):
    pieces = st.sampled_from(PIECES) | st.characters(codec="utf-8")
    text = "".join(draw(st.lists(pieces, min_size=1, max_size=10)))
    ends = st.lists(st.integers(0, len(text)), min_size=2, max_size=2, unique=True).map(sorted)
    labels = st.sampled_from(["DRUG", "症状", "body part", "X-B", "1", " a|b] ", "药物（西）"])
    entities: set[Entity] = set()
    for (a, b), label in draw(st.lists(st.tuples(ends, labels), max_size=4)):
        if not any(a < e.start < b < e.end or e.start < a < e.end < b for e in entities):
            entities.add(Entity(a, b, label))
    return Record("", text, entities=tuple(entities))


@settings(derandomize=True, deadline=None, max_examples=200, database=None)
@given(st.lists(records(), min_size=1, max_size=3))
def test_round_trip(tmp_path_factory, written):
    path = tmp_path_factory.getbasetemp() / "inline.txt"
    write_corpus(written, path, Tally())
    again, _ = read_corpus(path)
    assert [(r.text, r.entities) for r in again] == [(r.text, r.entities) for r in written]

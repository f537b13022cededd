"""The clean view: what it shows of a note, and its map back."""

import textwrap

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spacy_cner.text.normalise import fold
from spacy_cner.text.view import clean_view

PROSE = "患者半年前发现上腹隐痛，胃镜提示胃窦占位，查CA199为35.6，"
PROSE += "术后予奥沙利铂化疗，无发热，无呕吐，今日再来复查。"


@pytest.mark.parametrize(
    ("source", "shown"),
    [
        ("術後予奧沙利鉑化療，無發熱", "术后予奥沙利铂化疗,无发热"),
        ("效果显著，裡面", "效果显著,里面"),
        ("\u2ee3折，\u2f8e压", "骨折,血压"),
        ("奥沙\u200b利\ufeff铂\xad", "奥沙利铂"),
        ("否认&ldquo;冠心病&rdquo;", "否认“冠心病”"),
        ("咳&amp;nbsp;嗽&#x809d;&#32925;&LT;3", "咳 嗽肝肝<3"),
        ('<p>无<span style="color: red;">发</span>热<br/>咳嗽</p>', "无发热\n咳嗽"),
        ("无&lt;font size=&quot;4&quot;&gt;发热&lt;/font&gt;", "无发热"),
        ("<style>p {a: b}</style><!-- 注 -->肝<o:p></o:p>", "肝"),
        ("<tr>\n<td>钾</td>\n<td></td><td>3.5</td></tr><tr><td>钠</td></tr>", "钾\t\t3.5\n钠"),
        ("<Note><Item>胃癌</Item><Item>贫血</Item></Note>", "胃癌\n贫血"),
        ("5×10<sup>9</sup>/L", "5×10^9/l"),
        ("血糖<3.9，血压>140", "血糖<3.9,血压>140"),
        ("ALT<B 正常，AST>40；<CT>示；R&D", "alt<b 正常,ast>40;<ct>示;r&d"),
        ("<现病史>腹痛</现病史>", "<现病史>腹痛</现病史>"),
        ("胃 癌 根 治 术", "胃癌根治术"),
        ("行 P E T   C T 检 查", "行pet ct检查"),
        ("既往体健。主 诉 为 腹 痛，伴发热三天", "既往体健。主 诉为腹痛,伴发热三天"),
        ("患者 行 PET CT 检查 ， 见 肝 转移 。", "患者行pet ct检查,见肝转移。"),
        ("高血压 糖尿病\u3000\u3000冠心病", "高血压 糖尿病 冠心病"),
        ("1 2 3 4", "1 2 3 4"),
        (" 胃癌\r\n\r\n贫血\r肺炎 \n", "胃癌\n贫血\n肺炎"),
    ],
)
def test_a_note_is_shown_as_a_person_reads_it(source, shown):
    assert clean_view(source).text == shown


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "<br>"])
@pytest.mark.parametrize("width", [10, 17, 20, 28, 40])
def test_a_wrapped_paragraph_is_joined(width, line_end):
    note = PROSE * 3
    lines = [note[at : at + width] for at in range(0, len(note), width)]
    assert clean_view(line_end.join(lines)).text == fold(note)


def test_a_wrap_between_numbers_of_ragged_lines_does_not_join_them():
    note = "复查血钾，分别为 3.15 4.25 5.5 6.125 7.25，" * 12
    lines = textwrap.wrap(note, 44, break_long_words=False)
    assert clean_view("\n".join(lines)).text.replace("\n", " ").count(".") == note.count(".")
    assert "156" not in clean_view("\n".join(lines)).text
    assert "254" not in clean_view("\n".join(lines)).text


def test_equally_long_orders_stay_apart():
    orders = (
        "阿司匹林片，口服，每日一次\n瑞舒伐他汀，口服，每日一次\n氯吡格雷片，口服，每日一次\n随诊"
    )
    assert clean_view(orders).text == fold(orders)


@pytest.mark.parametrize(
    ("source", "read", "barred"),
    [
        ("高血压\n糖尿病\n冠心病", "高血压、糖尿病、冠心病", "\n\n"),
        ("高血压\t糖尿病", "高血压、糖尿病", "\t"),
        ("诊断：\n1.高血压\n2.2型糖尿病", "诊断: 0.高血压、0.0型糖尿病", "\n1.\n2."),
        ("• 高血压\n• 糖尿病", "• 高血压、• 糖尿病", "• \n• "),
        ("高血压\n\n糖尿病", "高血压、糖尿病", "\n"),
        ("予奥沙\n利铂", "予奥沙 利铂", ""),
    ],
)
def test_sure_boundaries_are_barred_to_entities_and_the_rest_is_a_gap(source, read, barred):
    view = clean_view(source)
    assert (view.normalised, "".join(view.text[at] for at in view.boundaries)) == (read, barred)


@pytest.mark.parametrize(
    ("source", "shown", "kept"),
    [
        ("查PaO<sub>2</sub>正常", "pao2", "PaO<sub>2</sub>"),
        ("<b>维生素B<SUB>12</SUB></b>缺乏", "维生素b12", "维生素B<SUB>12</SUB>"),
        ("5×10<sup>9</sup>/L", "5×10^9", "5×10<sup>9</sup>"),
        ("<b>胃癌</b>术后", "胃癌", "胃癌"),
        ("<sub>胃癌</sub>", "胃癌", "胃癌"),
        ("维生素B6</sub>缺乏", "维生素b6", "维生素B6"),
    ],
)
def test_a_span_closes_a_subscript_that_it_opens(source, shown, kept):
    view = clean_view(source)
    start = view.text.index(shown)
    assert source[slice(*view.to_source(start, start + len(shown)))] == kept


PIECES = [
    *"胃 癌\n\r\t，。a1<>&;\u200b𬌗術",
    "&amp;",
    "&lt;",
    "nbsp;",
    "<p>",
    "</td>",
    "1.",
    "<!--",
    PROSE,
]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=30).map("".join) | st.text(
    st.characters(exclude_categories=())
)


@settings(derandomize=True, deadline=None, max_examples=400)
@given(TEXTS, st.data())
def test_the_map_is_in_order_and_in_bounds(source, data):
    view = clean_view(source)
    places = [view.to_source(at, at + 1) for at in range(len(view.text))]
    edges = [0, *(edge for place in places for edge in place), len(source)]
    assert edges == sorted(edges) and all(start < end for start, end in places)
    assert [view.from_source(*place) for place in places] == [
        (i, i + 1) for i in range(len(places))
    ]
    assert len(view.normalised) == len(view.text) and "\r" not in view.text
    assert list(view.boundaries) == sorted(set(view.boundaries) & set(range(len(view.text))))
    for char, (start, end) in zip(view.text, places, strict=True):
        assert end - start > 1 or char.isspace() or char == fold(source[start])

    cut = data.draw(st.sampled_from([start for start, _ in places] or [0]))
    assert view.part(0, cut).text + view.part(cut, len(source)).text == view.text


@pytest.mark.slow
@pytest.mark.parametrize(
    "unit", ["<", "&", " ", "\r", "<p ", "<style>", "<!--", "&amp;", '<a b="', "胃 ", "1.\n", "\t "]
)
def test_a_megabyte_of_any_mark_is_read(unit):
    """In quadratic time this would not end. benchmarks/exports.py measures the growth."""
    assert clean_view(unit * (1_000_000 // len(unit)) + "胃癌").text.endswith("胃癌")

import re
from itertools import pairwise

import pytest
import spacy
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl import Workbook

from spacy_cner.errors import CnerError
from spacy_cner.pipeline.sections import Sections


def pipeline():
    nlp = spacy.blank("zh")
    assert isinstance(nlp.add_pipe("cner_sections"), Sections)
    return nlp


@pytest.fixture(scope="module")
def nlp():
    return pipeline()


def sections(nlp, text):
    """The section of each 腹痛."""
    doc = nlp.make_doc(text)
    doc.ents = [doc.char_span(*m.span(), "SYMPTOM") for m in re.finditer("腹痛", text)]
    return [ent._.section for ent in nlp(doc).ents]


@pytest.mark.parametrize(
    "heading",
    [
        *(
            "现病史：",
            "现病史:",
            "现病史 ：",
            "现 病 史：",
            "现\u3000病\u3000史\u3000",
            "现病史\r\n",
        ),
        *("【现病史】", "[现病史]", "（现病史）", "【 现病史 】：", "<现病史>", "〖现病史〗"),
        *("**现病史**", "## 现病史\n", "二、现病史", "2.现病史：", "（二）现病史 ", "②现病史"),
        *("现病史\t", "现病史", "病史：", "简要病史："),
    ],
)
@pytest.mark.parametrize("gap", ["\n", "。", " ", "\r\n\r\n"])
def test_a_heading_however_it_is_written(nlp, heading, gap):
    assert sections(nlp, f"主诉：腹痛{gap}{heading}腹痛") == ["主诉", "现病史"]


@pytest.mark.parametrize(
    ("heading", "name"),
    [
        ("代主诉", "主诉"),
        ("过去史", "既往史"),
        ("既往史及家族史", "既往史"),
        ("家族遗传史", "家族史"),
        ("入院查体", "体格检查"),
        ("ＰＥ", "体格检查"),
        ("实验室检查", "辅助检查"),
        ("出院诊断", "诊断"),
        ("鉴别诊断", "鉴别诊断"),
        ("诊断依据", "诊断依据"),
        ("出院医嘱", "医嘱"),
    ],
)
def test_variants_share_a_name(nlp, heading, name):
    assert sections(nlp, f"{heading}：腹痛") == [name]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("腹痛。主诉：腹痛", [None, "主诉"]),
        ("主诉：腹痛现病史：腹痛诊断：腹痛", ["主诉", "现病史", "诊断"]),
        ("主诉腹痛两天现病史昨起腹痛", ["主诉", "现病史"]),
        ("腹痛，查体T37℃，腹痛", [None, "体格检查"]),
        ("<主诉>腹痛</主诉>腹痛", ["主诉", None]),
        ("【家族史】腹痛\n【随访记录】腹痛\n【诊断】腹痛", ["家族史", None, "诊断"]),
        ("2、既往史：腹痛。3、今晨腹痛", ["既往史", None]),
        ("1.诊断：1.腹痛；2.腹痛", ["诊断", "诊断"]),
        ("主诉\t腹痛\t既往史\t腹痛", ["主诉", "既往史"]),
        ("<p><b>現病史</b>：</p><p>腹痛</p><p>既&nbsp;往&nbsp;史：腹痛</p>", ["现病史", "既往史"]),
        ("主诉：腹痛（既往）腹痛", ["主诉", "主诉"]),
        ("既往史：腹痛。过敏史：青霉素致腹痛。2010年因腹痛住院。", ["既往史", "过敏史", "既往史"]),
        ("主诉：腹痛。药物过敏史：无。腹痛", ["主诉", None]),
        ("既往史：腹痛。过敏史：无。\n入院后腹痛", ["既往史", None]),
        ("家族史：腹痛。\n护理评估：腹痛", ["家族史", None]),
        ("体格检查：\n腹部：腹痛\n2023-05-02 首次病程记录\n腹痛", ["体格检查", None]),
        ("诊疗经过：\n2023-05-02 10:00 腹痛。今日腹痛", ["诊疗经过", "诊疗经过"]),
    ],
)
def test_where_sections_begin_and_end(nlp, text, expected):
    assert sections(nlp, text) == expected


@pytest.mark.parametrize(
    "words",
    [
        *(
            "否认肿瘤家族史，",
            "有胃癌家族史10年，",
            "完善辅助检查，",
            "。查体合作，",
            "。诊断明确，",
        ),
        *(
            "外院诊断：",
            "超声诊断：",
            "胃炎病史：",
            "依据症状及辅助检查：",
            "未遵医嘱 ",
            "。既往有",
        ),
    ],
)
def test_the_words_of_a_heading_in_a_sentence_are_no_heading(nlp, words):
    assert sections(nlp, f"现病史：起病急{words}腹痛") == ["现病史"]


@pytest.mark.parametrize(
    ("content", "encoding"),
    [
        ("# 本院模板\n\n护理: 护理评估, 【护理措施】\n", "utf-8"),
        ("护理：护 理 评 估、护理措施\r\n", "gbk"),
        ('"护理","护理评估",,\r\n,,,\r\n"护理","护理措施",,\r\n', "utf-8-sig"),
        ("护理\t护理评估\t护理措施\n", "utf-16"),
    ],
)
def test_added_headings_are_saved_with_the_pipeline(tmp_path, content, encoding):
    path = tmp_path / "headings.txt"
    path.write_bytes(content.encode(encoding))
    nlp = pipeline()
    nlp.get_pipe("cner_sections").add_headings(path)
    nlp.to_disk(tmp_path / "saved")
    path.unlink()
    note = "护理评估：腹痛。诊断：腹痛。【护理措施】腹痛"
    assert sections(spacy.load(tmp_path / "saved"), note) == ["护理", "诊断", "护理"]


@pytest.mark.parametrize("columns", [slice(None), slice(None, None, -1)])
def test_headings_from_a_workbook_with_a_title_and_a_header(tmp_path, columns):
    book = Workbook()
    book.active.append(["本院模板"])
    for row in (["章节", "标题", "备注"], [], ["护理", "護理評估", "待定"]):
        book.active.append(row[columns])
    book.save(tmp_path / "headings.xlsx")
    nlp = pipeline()
    nlp.get_pipe("cner_sections").add_headings(tmp_path / "headings.xlsx")
    assert sections(nlp, "标题：待定：腹痛。护理评估：腹痛") == [None, "护理"]


def test_a_user_can_switch_a_heading_off():
    nlp = pipeline()
    nlp.get_pipe("cner_sections").add_headings({"false": "查体"})
    assert sections(nlp, "主诉：腹痛。查体：腹痛") == ["主诉", "主诉"]


@pytest.mark.parametrize("line", ["护理措施", "护理: 【】", ": 护理措施", "护理: " + "护" * 51])
def test_a_bad_line_is_named_and_nothing_is_added(tmp_path, line):
    path = tmp_path / "headings.txt"
    path.write_text(f"护理: 护理评估\n{line}\n", encoding="utf-8")
    nlp = pipeline()
    with pytest.raises(CnerError, match=r"headings\.txt, line 2"):
        nlp.get_pipe("cner_sections").add_headings(path)
    assert sections(nlp, "护理评估：腹痛") == [None]


def named(spans):
    return [(span.label_, span.text) for span in spans]


@pytest.mark.parametrize("segmenter", ["char", "jieba"])
def test_sections_are_spans_even_without_entities(segmenter):
    nlp = spacy.blank("zh", config={"nlp": {"tokenizer": {"segmenter": segmenter}}})
    nlp.add_pipe("cner_sections")
    doc = nlp("男，40岁\n主诉：腹痛三天。\r\n【既往史】体健\n【随访】无\n二、初步诊断：胃炎\n")
    expected = [
        ("主诉", "主诉：腹痛三天。"),
        ("既往史", "【既往史】体健"),
        ("诊断", "二、初步诊断：胃炎"),
    ]
    assert named(doc.spans["sections"]) == expected
    assert named(nlp(doc).spans["sections"]) == expected
    assert list(nlp("").spans["sections"]) == []


def test_another_components_sections_stay(nlp):
    doc = nlp.make_doc("主诉：腹痛")
    doc.spans["sections"] = [doc[3:5]]
    nlp(doc)
    assert named(doc.spans["sections"]) == [("", "腹痛")]
    assert named(doc.spans["cner_sections"]) == [("主诉", "主诉：腹痛")]


PIECES = [
    *"。；，：\n\t 【】（）无1.",
    "既往史",
    "过敏史",
    "家族史：",
    "入院后",
    "<p>",
    "</主诉>",
    "腹痛",
]


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(st.sampled_from(PIECES), max_size=20).map("".join))
def test_section_spans_are_in_order_and_agree_with_the_entities(nlp, text):
    doc = nlp.make_doc(text)
    doc.ents = [doc.char_span(*m.span(), "SYMPTOM") for m in re.finditer("腹痛", text)]
    spans = list(nlp(doc).spans["sections"])
    assert all(a.start < a.end <= b.start for a, b in pairwise(spans))
    for ent in doc.ents:
        holding = [span.label_ for span in spans if span.start <= ent.start < span.end]
        assert (holding or [None]) == [ent._.section]

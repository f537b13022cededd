import re

import pytest
import spacy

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

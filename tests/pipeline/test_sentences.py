import pytest
import spacy
from hypothesis import given, settings
from hypothesis import strategies as st
from spacy.tokens import Doc, Span

from spacy_cner.pipeline.sentences import Sentences
from spacy_cner.pipeline.tokenizer import CharTokenizer


@pytest.fixture(scope="module", params=["ours", "char", "jieba"])
def nlp(request):
    segmenter = "jieba" if request.param == "jieba" else "char"
    nlp = spacy.blank("zh", config={"nlp": {"tokenizer": {"segmenter": segmenter}}})
    if request.param == "ours":
        nlp.tokenizer = CharTokenizer(nlp.vocab)
    assert isinstance(nlp.add_pipe("cner_sentences"), Sentences)
    return nlp


def sentences(doc):
    return [sentence.text.strip() for sentence in doc.sents]


@pytest.mark.parametrize(
    "expected",
    [
        ["腹痛三天。", "无发热；无咳嗽！", "胃炎？", "随诊"],
        ["以“胃炎。”", "收入院。"],
        ["以“胃炎？”收入院。"],
        ["体温36.5℃，H.pylori阳性.", "随诊。"],
        ["诊断：\r\n", "1.高血压\r\n\r\n", "2.糖尿病"],
        ["无恶心、\n呕吐。"],
        ["<p>腹痛&nbsp;三天</p><p>", "无发热</p>"],
        [
            "患者自发病以来精神睡眠尚可，大小便正常，无\n发热、咳嗽，体重较前无明显变化，为求进一步\n诊治来我院。",
            "随诊。",
        ],
    ],
)
def test_sentences_follow_the_clean_view(nlp, expected):
    assert sentences(nlp("".join(expected))) == [sentence.strip() for sentence in expected]


def test_no_sentence_starts_inside_an_entity(nlp):
    doc = Doc(nlp.vocab, words=list("予奥沙\n利铂。胃\n癌。好"), spaces=[False] * 12)
    doc.ents = [Span(doc, 1, 6, "DRUG")]
    doc.spans["cner"] = [Span(doc, 7, 10, "DISEASE")]
    assert sentences(nlp(doc)) == ["予奥沙\n利铂。", "胃\n癌。", "好"]
    assert [entity.text for entity in doc.ents] == ["奥沙\n利铂"]


def test_a_hosts_sentences_stay():
    nlp = spacy.blank("zh")
    nlp.add_pipe("sentencizer", config={"punct_chars": ["，"]})
    nlp.add_pipe("cner_sentences")
    assert sentences(nlp("腹痛，发热。咳嗽")) == ["腹痛，", "发热。咳嗽"]


def test_it_is_saved_with_the_pipeline(tmp_path):
    nlp = spacy.blank("zh")
    nlp.add_pipe("cner_sentences")
    nlp.to_disk(tmp_path)
    assert sentences(spacy.load(tmp_path)("腹痛。发热")) == ["腹痛。", "发热"]


@settings(derandomize=True, deadline=None, max_examples=100)
@given(st.lists(st.sampled_from([*"痛。？.” \n\ta1𬌗", "<br>", "&amp;"]), max_size=12).map("".join))
def test_the_sentences_cover_any_text(nlp, text):
    doc = nlp(text)
    assert "".join(sentence.text_with_ws for sentence in doc.sents) == doc.text

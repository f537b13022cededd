import multiprocessing
import pickle
import re

import pytest
import spacy
from hypothesis import given, settings
from hypothesis import strategies as st
from spacy.tokens import DocBin, Span

from spacy_cner.errors import CnerError
from spacy_cner.pipeline.assertion import Assertion
from spacy_cner.pipeline.tokenizer import CharTokenizer

# An entity is written {sign text}, and its sign is the right answer.
SIGNS = {"+": "present", "-": "absent", "?": "possible", "h": "history", "f": "family"}
ENTITY = re.compile(r"\{(.)(.*?)\}")

CASES = [
    # Cues before and after.
    "否认{-高血压}病史",
    '否认"{-高血压}"、“{-糖尿病}”病史',
    "胸片未见{-气胸}",
    "{+腹部}：无明显{-压痛}",
    "有{+恶心}，未{-呕吐}",
    "{+咳嗽}，不{-发热}",
    "未予口服{-华法林}",
    "{-墨菲征}阴性，{+巴氏征}阳性",
    "{-皮疹}已基本消失，{+瘙痒}未消失",
    "{-发热}：无 {+咳嗽}：有",
    "{-高血压}病史：否认",
    "已排除{-心梗}",
    "考虑{?肺炎}予{+头孢曲松}",
    "{+结节}，{?肺癌}可能性大",
    "{+头痛}可能与睡眠有关",
    "{+腹痛}待查",
    "如出现{?发热}、{?黑便}请复诊",
    "{+奥美拉唑}预防{?溃疡}",
    "{h哮喘}、{h鼻炎}等慢性病史8年",
    "{h高血压病史}8年",
    "既往患{h肝炎}，行{h脾切除术}，本次因{+呕血}就诊",
    "既往体健，昨起{+发热}",
    "结合病史，{+肺炎}明确",
    "父亲患{f糖尿病}，死于{f脑出血}，患者{+头晕}",
    "有{f胃癌}家族史",
    "母亲代诉{+发热}",
    "由母亲抱入，{+抽搐}",
    # Lists.
    "无{-恶心}、{-呕吐}及{-腹泻}",
    "无{-恶心}{-呕吐}",
    "无{-恶心} {-呕吐} {-腹泻}",
    "无{-恶心}、\r\n{-呕吐}",
    "无{-恶心}，{-呕吐}，{+腹泻}3次",
    "否认{-肝炎}，伤寒，{-结核}病史，{h痛风}病史2年",
    "否认{-肝炎}，既往{h痛风}",
    "{-压痛}、{-反跳痛}及{-肌紧张}均阴性",
    "无" + "、".join(["{-胸闷}"] * 40),
    "无{-发热}(36.5℃，自测)、{-咳嗽}",
    # Ends of scope.
    "无{-发热}但{+咳嗽}",
    "无{-发热}伴{+咳嗽}",
    "不伴有{-咳嗽}",
    "否认曾患有{-结核}",
    "无{-红肿}有{+压痛}",
    "无{-发热}。{+咳嗽}",
    "无{-发热}\n{+咳嗽}",
    "无{-发热}.{+咳嗽}",
    "无{-畏寒}、{-发热}，{+咳嗽}",
    "{+胸廓}无{-畸形}，{+压痛}",
    "无{-发绀}，{+左肺叩诊浊音}，律齐",
    "无{-压痛}、{+肠鸣音}正常",
    "无{-压痛}、{+反跳痛}（+）",
    "{+头晕}（无{-耳鸣}）{+呕吐}",
    "无{-发热}2、{+咳嗽}",
    "未见{-骨折}考虑{?挫伤}",
    "考虑{?肺癌}伴{?骨转移}",
    "无{-发热}查体：{+压痛}",
    "{+腹痛}3天现病史：同上",
    "无{-发热}" + "很长的话" * 10 + "{+咳嗽}",
    # False cues.
    "无明显诱因出现{+腹痛}",
    "无诱因{+腹痛}、{+腹泻}",
    "不除外{?肺炎}",
    "{?肺炎}不能排除",
    "无痛性{+血尿}",
    "行无痛{+胃镜}",
    "无{-痛经}、{-关节痛}",
    "四肢无力、{+麻木}",
    "{+无脑儿}、{+脊柱裂}",
    "{+对光反射消失}",
    "{+腹痛}无缓解",
    "未规律服用{+二甲双胍}",
    "排除禁忌后行{+胃切除术}",
    "非喷射性{+呕吐}",
    # Marks.
    "{-HBsAg}(-)，{+抗HBs}(+)",
    "{+ER}（＋）、{-PR}（ － ）",
    "{+腺癌}ER(-)",
    "{+贫血}、{?白血病}？",
    "{?巴氏征}(±)",
    # Sections, and the order absent, family, possible, history.
    "既往史：{h肺炎}，否认{-肝炎}，{?结核}？\n家族史：{f肺癌}可能，无{-哮喘}\n诊断：{+肺炎}",
    "无{-高血压}家族史",
    "母亲有可疑{f结核}病史",
    "可疑{?结核}病史",
    "鉴别诊断：{?胰腺炎}",
]


def pipeline(*names):
    nlp = spacy.blank("zh")
    nlp.tokenizer = CharTokenizer(nlp.vocab)
    for name in names:
        nlp.add_pipe(name)
    assert isinstance(nlp.add_pipe("cner_assertion"), Assertion)
    return nlp


@pytest.fixture(scope="module")
def nlp():
    return pipeline()


def marked(nlp, case):
    """The case as a document with its entities, and the right answers."""
    doc = nlp.make_doc(ENTITY.sub(r"\2", case))
    found = list(ENTITY.finditer(case))
    starts = [match.start() - 3 * number for number, match in enumerate(found)]
    doc.ents = [doc.char_span(i, i + len(m[2]), "X") for i, m in zip(starts, found, strict=True)]
    return doc, [SIGNS[match[1]] for match in found]


def assertions(spans):
    return [span._.assertion for span in spans]


def check(nlp, case):
    doc, expected = marked(nlp, case)
    assert assertions(nlp(doc).ents) == expected


@pytest.mark.parametrize("case", CASES, ids=range(len(CASES)))
def test_cases(nlp, case):
    check(nlp, case)


def ruled(config=None):
    nlp = spacy.blank("zh", config=config or {})
    patterns = [{"label": "X", "pattern": term} for term in ("恶心", "呕吐", "肺炎", "高血压")]
    nlp.add_pipe("entity_ruler").add_patterns(patterns)
    nlp.add_pipe("cner_sections")
    nlp.add_pipe("cner_assertion").add_cues({"absent before": ["木有"]})
    return nlp


NOTE = "主诉： CT  示 肺炎 ？ 木有 恶心、呕吐。\r\n既往史：高血压"
RIGHT = [("主诉", "possible"), ("主诉", "absent"), ("主诉", "absent"), ("既往史", "history")]


def context(doc):
    return [(ent._.section, ent._.assertion) for ent in doc.ents]


@pytest.mark.parametrize("segmenter", ["char", "jieba"])
def test_any_tokens_and_any_source_of_entities(segmenter):
    nlp = ruled({"nlp": {"tokenizer": {"segmenter": segmenter}}})
    assert [context(doc) for doc in nlp.pipe([NOTE, "", " ", NOTE])] == [RIGHT, [], [], RIGHT]


def test_values_survive_a_docbin():
    nlp = ruled()
    data = DocBin(docs=[nlp(NOTE)], store_user_data=True).to_bytes()
    (doc,) = DocBin().from_bytes(data).get_docs(spacy.blank("zh").vocab)
    assert context(doc) == RIGHT


def test_added_cues_survive_saving_and_sourcing(tmp_path):
    ruled().to_disk(tmp_path)
    loaded = spacy.load(tmp_path)
    assert context(loaded(NOTE)) == RIGHT
    check(pipeline(), "木有{+恶心}")
    check(pipeline().from_bytes(loaded.to_bytes(), exclude=["tokenizer"]), "木有{-恶心}")
    host = spacy.blank("zh")
    host.add_pipe("cner_assertion", source=loaded)
    check(host, "木有{-恶心}")


def test_unpickling_registers_the_attributes():
    data = pickle.dumps(ruled())
    Span.remove_extension("section")
    Span.remove_extension("assertion")
    assert context(pickle.loads(data)(NOTE)) == RIGHT


def test_several_processes_under_spawn(monkeypatch):
    monkeypatch.setattr("spacy.language.mp", multiprocessing.get_context("spawn"))
    docs = ruled().pipe([NOTE] * 4, n_process=2, batch_size=1)
    assert [context(doc) for doc in docs] == [RIGHT] * 4


def test_span_groups_may_nest_and_a_sentence_hides_no_cue(nlp):
    doc = nlp.make_doc("咳嗽，无右下腹痛")
    doc.spans["cner"] = [doc[0:2], doc[4:7], doc[4:8], doc[6:8]]
    doc.spans["others"] = [doc[:], doc[3:4], doc[2:2]]
    assert assertions(nlp(doc).spans["cner"]) == ["present", "absent", "absent", "absent"]
    assert doc[1:2]._.assertion is None


def test_span_groups_can_be_chosen():
    nlp = spacy.blank("zh")
    nlp.add_pipe("cner_assertion", config={"span_groups": ["cner", "missing"]})
    doc = nlp.make_doc("无恶心、呕吐")
    doc.spans["cner"], doc.spans["other"] = [doc[1:3]], [doc[4:6]]
    nlp(doc)
    assert assertions([doc[1:3], doc[4:6]]) == ["absent", None]


def test_a_comma_joins_only_entities_of_one_label(nlp):
    doc = nlp.make_doc("无腹痛，心，肺正常")
    doc.ents = [Span(doc, 1, 3, "SYMPTOM"), Span(doc, 4, 5, "ANATOMY")]
    assert assertions(nlp(doc).ents) == ["absent", "present"]


def test_the_users_own_sections_count():
    nlp = pipeline("cner_sections")
    nlp.get_pipe("cner_sections").add_headings({"家族史": "亲属情况", "Old": "旧病"})
    nlp.get_pipe("cner_assertion").add_cues({"history section": "Old"})
    check(nlp, "亲属情况：{f肺癌}。旧病：{h肝炎}")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "gbk", "utf-16"])
def test_a_cue_file_adds_and_overrules(tmp_path, encoding):
    path = tmp_path / "cues.csv"
    lines = ["# 本院用语", "Absent_After,ＮＥＧ", "", "false：无花果、拒绝", "absent before\t无创"]
    path.write_bytes("\r\n".join(lines).encode(encoding))
    nlp = pipeline()
    nlp.get_pipe("cner_assertion").add_cues(str(path))
    check(nlp, "{-HIV} neg。无花果{+过敏}。拒绝{+化疗}。无创{-面}。无{-发热}")


def test_bad_cue_files_are_refused_whole(tmp_path):
    nlp = pipeline()
    path = tmp_path / "cues.txt"
    with pytest.raises(CnerError, match="no such file"):
        nlp.get_pipe("cner_assertion").add_cues(path)
    path.write_text("absent before: 木有\nnegated: 冇\n", encoding="utf-8")
    with pytest.raises(CnerError, match=r"cues\.txt, line 2: unknown role.*absent before"):
        nlp.get_pipe("cner_assertion").add_cues(path)
    check(nlp, "木有{+恶心}")


@pytest.mark.parametrize(
    ("data", "message"), [(b'{"format_version": 2}', "format 2"), (b"[", "damaged")]
)
def test_unreadable_saved_cues(nlp, data, message):
    with pytest.raises(CnerError, match=message):
        nlp.get_pipe("cner_assertion").from_bytes(data)


def test_another_librarys_getter_is_not_left_to_hide_our_values():
    Span.set_extension("assertion", getter=len, force=True)
    try:
        with pytest.raises(CnerError, match="remove_extension"):
            pipeline()
    finally:
        Span.set_extension("assertion", default=None, force=True)


PIECES = [
    *"无未不史及有等，。、；？（）： \n.2B𬌗",
    *(
        "否认",
        "阴性",
        "(-)",
        "可能",
        "既往",
        "母亲",
        "正常",
        "家族史",
        "【",
        "】",
        "{+痛}",
        "{+腹痛}",
    ),
]


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join))
def test_no_cue_reaches_past_a_new_section(nlp, noise):
    doc, _ = marked(nlp, f"{{+咳}}。{noise}。\n主诉：{{+咳}}，无{{-痰}}")
    found = assertions(nlp(doc).ents)
    assert set(found) <= set(SIGNS.values())
    assert [found[0], *found[-2:]] == ["present", "present", "absent"]


def test_a_long_note_with_no_punctuation(nlp):
    check(nlp, "无{-发热}但{+咳嗽}明显加重今日继续观察" * 2_000)

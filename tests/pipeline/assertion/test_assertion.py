import json
import multiprocessing
import pickle
import re
from pathlib import Path

import pytest
import spacy
from hypothesis import given, settings
from hypothesis import strategies as st
from spacy.tokens import DocBin, Span

from spacy_cner.errors import CnerError
from spacy_cner.pipeline.assertion import Assertion
from spacy_cner.pipeline.tokenizer import CharTokenizer

# cases.txt explains how an entity and its right answer are written.
SIGNS = {
    "+": "present",
    "-": "absent",
    "?": "possible",
    "h": "history",
    "f": "family",
    "a": "allergy",
    "i": "hypothetical",
    "p": "planned",
    "s": "stopped",
}
ENTITY = re.compile(r"\{(.)([^/}]*)(?:/(\w+))?\}")


def read_cases():
    kind = None
    for number, line in enumerate(
        Path(__file__).with_name("cases.txt").read_text("utf-8").splitlines(), 1
    ):
        if re.fullmatch(r"\[[a-z, ]+\]", line):
            kind = line[1:-1]
        elif line and not line.startswith("#"):
            yield pytest.param(
                line.replace(r"\n", "\n").replace(r"\t", "\t"), id=f"{kind}:{number}"
            )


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
    spans, signs, removed = [], [], 0
    for match in ENTITY.finditer(case):
        start = match.start() - removed
        spans.append(doc.char_span(start, start + len(match[2]), match[3] or "X"))
        signs.append(SIGNS[match[1]])
        removed += len(match[0]) - len(match[2])
    doc.ents = spans
    return doc, signs


def assertions(spans):
    return [span._.assertion for span in spans]


def check(nlp, case):
    doc, expected = marked(nlp, case)
    assert assertions(nlp(doc).ents) == expected


@pytest.fixture(scope="module")
def with_sections():
    return pipeline("cner_sections")


@pytest.mark.parametrize("case", list(read_cases()))
def test_cases(nlp, with_sections, case):
    check(nlp, case)
    check(with_sections, case.replace("\n", "\r\n"))


def test_a_list_carries_a_denial_and_other_words_do_not(nlp):
    check(nlp, "无" + "、".join(["{-胸闷}"] * 40))
    check(nlp, "无{-恶心}、\r\n{-呕吐}")
    check(nlp, "无{-发热}" + "很长的话" * 10 + "{+咳嗽}")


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


@pytest.mark.slow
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


@pytest.fixture
def foreign_extensions():
    """Another library's `assertion` and `section`, for one test."""
    ours = {
        name: Span.remove_extension(name)
        for name in ("assertion", "section")
        if Span.has_extension(name)
    }
    Span.set_extension("assertion", getter=len)
    Span.set_extension("section", default="theirs")
    yield
    for name in ("assertion", "section"):
        Span.remove_extension(name)
    for name, (_, _, getter, setter) in ours.items():
        Span.set_extension(name, getter=getter, setter=setter)


@pytest.mark.usefixtures("foreign_extensions")
def test_another_librarys_extensions_are_left_alone():
    nlp = ruled()
    with nlp.select_pipes(enable="entity_ruler"):
        doc = nlp(NOTE)
    doc.ents[0]._.section = "家族史"
    doc = nlp(doc)
    assert [(e._.cner_section, e._.cner_assertion) for e in doc.ents] == RIGHT
    assert [e._.assertion for e in doc.ents] == [len(e) for e in doc.ents]
    assert [e._.section for e in doc.ents] == ["家族史", "theirs", "theirs", "theirs"]


def test_values_and_sections_are_no_entities(with_sections):
    doc, expected = marked(with_sections, "既往史：{-乙肝}阴性。")
    doc.spans["values"] = [Span(doc, 6, 9, "RESULT")]
    doc = with_sections(with_sections(doc))
    assert assertions(doc.ents) == expected
    assert assertions([*doc.spans["values"], *doc.spans["sections"]]) == [None, None]


def test_phrases_that_the_first_release_saved_keep_their_meaning():
    nlp = pipeline("cner_sections")
    cues = [
        ["history before", "停用"],
        ["possible before", "如出现"],
        ["absent before", "冇發現"],
        ["filler", "啥"],
    ]
    headings = [["既往史", "^过敏史:"], ["家族史", "親屬情況"]]
    for name, added in (("cner_assertion", cues), ("cner_sections", headings)):
        nlp.get_pipe(name).from_bytes(json.dumps({"format_version": 1, "added": added}).encode())
    check(nlp, "停用{h华法林}。如出现{?发热}。冇發現{-黃疸}。{-水肿}啥的消失。")
    check(nlp, "过敏史：{h青霉素}。親屬情況：{f肺癌}")


def test_a_user_can_add_to_the_new_assertions():
    nlp = pipeline()
    added = {
        "stopped object": "撤去",
        "stopped never": "病名",
        "no": "冇",
        "planned section": "诊疗计划",
    }
    nlp.get_pipe("cner_assertion").add_cues(added)
    check(nlp, "撤去{s多巴胺}及{+休克/病名}。{-发热}：冇。诊疗计划：{p胃镜}")


PIECES = [
    *"无未不史及有等，。、；？（）： \n\t.2B𬌗□☑“<&",
    *("停用", "建议", "拒绝", "过敏", "过敏史：", "待查", "如有", "<p>", "{+ }"),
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

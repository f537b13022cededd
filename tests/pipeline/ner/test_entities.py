from itertools import pairwise

import numpy as np
import pytest
import spacy
from hypothesis import given, settings
from hypothesis import strategies as st
from spacy.language import Language
from spacy.tokens import Doc, DocBin, Span, SpanGroup, Token
from spacy.training import Example
from spacy.vocab import Vocab

from spacy_cner.pipeline.ner.entities import set_entities
from spacy_cner.pipeline.nesting import nested_ents
from spacy_cner.pipeline.tokenizer import CharTokenizer
from spacy_cner.text.entity import Entity

NOTE = (
    "患者右下腹痛3天。行 PET CT\u3000检查\r\n见肝转移，  CA125升高，𬌗面痛，"
    "北京协和医院行胃癌根治术。"
)
TERMS = {
    "右下腹": "ANATOMY",
    "PET CT": "IMAGING",
    "肝": "ANATOMY",
    "CA12": "LAB",
    "𬌗面": "ANATOMY",
    "胃癌根治术": "OPERATION",
}


def find(text):
    found = [(text.index(term), term) for term in TERMS if term in text]
    return sorted(Entity(i, i + len(term), TERMS[term], 0.75) for i, term in found)


@Language.component("test_entities_terms")
def mark_terms(doc):
    set_entities(doc, find(doc.text))
    return doc


def offsets(spans):
    return [(span.start_char, span.end_char, span.label_) for span in spans]


def texts(spans):
    return [(span.text, span.label_) for span in spans]


def doc_of(words, **annotations):
    words = words.split()
    return Doc(Vocab(), words=words, spaces=[False] * len(words), **annotations)


@pytest.fixture(scope="module")
def core():
    if not spacy.util.is_package("zh_core_web_sm"):
        pytest.skip("zh_core_web_sm is not installed")
    return spacy.load("zh_core_web_sm")


@pytest.fixture(params=["ours", "char", "jieba", "pkuseg"])
def tokenizer(request):
    if request.param == "ours":
        return CharTokenizer(Vocab())
    if request.param == "pkuseg":
        return request.getfixturevalue("core").tokenizer
    if request.param == "jieba":
        pytest.importorskip("jieba")
    return spacy.blank("zh", config={"nlp": {"tokenizer": {"segmenter": request.param}}}).tokenizer


def test_same_entities_under_every_tokenizer(tokenizer):
    doc = mark_terms(tokenizer(NOTE))
    assert doc.text == NOTE
    assert texts(doc.ents) == list(TERMS.items())
    assert offsets(doc.ents) == offsets(doc.spans["cner"]) == [m[:3] for m in find(NOTE)]
    assert [ent._.confidence for ent in doc.ents] == [0.75] * len(TERMS)
    assert doc.has_annotation("ENT_IOB", require_complete=True)


NESTED = [
    Entity(1, 6, "OPERATION", 0.9),
    Entity(1, 3, "DISEASE", 0.8),
    Entity(1, 2, "ANATOMY", 0.7),
    Entity(7, 9, "SYMPTOM", 0.6),
    Entity(7, 9, "DISEASE", 0.5),
]


def test_inner_entities_under_every_tokenizer(tokenizer):
    doc = tokenizer("行胃癌根治术后贫血")
    set_entities(doc, NESTED)
    assert texts(doc.ents) == [("胃癌根治术", "OPERATION"), ("贫血", "SYMPTOM")]
    rows = [(s.start_char, s.end_char, s.label_, s._.confidence) for s in doc.spans["cner"]]
    assert rows == [entity[:4] for entity in NESTED]
    holders = [outer and outer.label_ for _, outer in nested_ents(doc)]
    assert holders == [None, "OPERATION", "OPERATION", None, "SYMPTOM"]
    again = Doc(doc.vocab).from_json(doc.to_json(underscore=["confidence"]))
    assert [span._.confidence for span in again.spans["cner"]][:4] == [0.9, 0.8, 0.7, 0.6]
    doc.ents = doc.ents[1:]
    assert [span.label_ for span, _ in nested_ents(doc)] == ["SYMPTOM", "DISEASE"]


def test_an_inner_entity_never_stands_in_for_its_outer_one():
    doc = doc_of("行 胃癌根治 术后 贫血", ents=["O", "O", "B-HOST", "O"])
    set_entities(doc, NESTED)
    assert texts(doc.ents) == [("术后", "HOST"), ("贫血", "SYMPTOM")]
    assert len(doc.spans["cner"]) == 5


def test_widening_does_not_repeat_an_entity():
    doc = doc_of("右下腹 痛")
    mentions = [Entity(0, 3, "A", 0.9), Entity(0, 1, "B", 0.4), Entity(2, 3, "A", 0.5)]
    set_entities(doc, mentions, split_tokens=False)
    assert [(s.label_, s._.confidence) for s in doc.spans["cner"]] == [("A", 0.9), ("B", 0.4)]
    assert texts(doc.ents) == [("右下腹", "A")]


@pytest.mark.parametrize("text", ["", " ", "无"])
def test_no_mentions(tokenizer, text):
    doc = mark_terms(tokenizer(text))
    assert (doc.text, doc.ents, len(doc.spans["cner"])) == (text, (), 0)


def test_split_keeps_what_the_host_wrote():
    doc = doc_of(
        "右下 腹痛 加重 。 复查 血常规",
        tags=["JJ", "NN", "VV", "PU", "VV", "NN"],
        pos=["ADJ", "NOUN", "VERB", "PUNCT", "VERB", "NOUN"],
        morphs=["", "Number=Sing", "", "", "", ""],
        lemmas=["右下", "腹痛", "重", "。", "查", "血常规"],
        heads=[1, 2, 2, 2, 4, 4],
        deps=["amod", "nsubj", "ROOT", "punct", "ROOT", "dobj"],
    )
    doc.ents = [Span(doc, 5, 6, "TEST", kb_id="Q1", span_id="cbc")]
    group = SpanGroup(doc, name="named", attrs={"a": 1}, spans=[Span(doc, 1, 3, "X", kb_id="Q2")])
    doc.spans["host"] = group
    doc.tensor = np.arange(12, dtype="f").reshape(6, 2)
    doc.cats = {"surgical": 1.0}
    doc.user_hooks["vector"] = len
    doc[2].norm_ = "恶化"
    held = doc[4]

    set_entities(doc, [Entity(0, 3, "ANATOMY"), Entity(9, 10, "LAB")])

    assert [(t.text, t.tag_, t.lemma_, t.dep_, t.head.text) for t in doc] == [
        ("右下", "JJ", "右下", "amod", "痛"),
        ("腹", "NN", "腹", "dep", "痛"),
        ("痛", "NN", "痛", "nsubj", "加重"),
        ("加重", "VV", "重", "ROOT", "加重"),
        ("。", "PU", "。", "punct", "加重"),
        ("复查", "VV", "查", "ROOT", "复查"),
        ("血", "NN", "血", "dep", "常规"),
        ("常规", "NN", "常规", "dobj", "复查"),
    ]
    assert [(t.pos_, str(t.morph)) for t in doc[1:3]] == [("NOUN", "Number=Sing")] * 2
    assert doc[3].norm_ == "恶化"
    assert [t.text for t in doc[3].subtree] == ["右下", "腹", "痛", "加重", "。"]
    assert [sent.text for sent in doc.sents] == ["右下腹痛加重。", "复查血常规"]
    assert texts(doc.ents) == [("右下腹", "ANATOMY"), ("血常规", "TEST")]
    assert (doc.ents[1].kb_id_, doc.ents[1].id_) == ("Q1", "cbc")
    assert doc.spans["host"] is group
    assert (texts(group), group[0].kb_id_, group.attrs) == ([("腹痛加重", "X")], "Q2", {"a": 1})
    assert doc.tensor[:, 0].tolist() == [0, 2, 2, 4, 6, 8, 10, 10]
    assert (doc.cats, doc.user_hooks) == ({"surgical": 1.0}, {"vector": len})
    assert held.text == "复查"


def test_split_keeps_extension_values():
    Token.set_extension("test_flag", default=None, force=True)
    Span.set_extension("test_cue", default=None, force=True)
    doc = doc_of("腹痛 未见 加重")
    doc[0]._.test_flag, doc[2]._.test_flag = "first", doc[1]
    doc[2:3]._.test_cue = [doc[1:2]]
    set_entities(doc, [Entity(0, 1, "ANATOMY")])
    assert [t._.test_flag for t in doc] == ["first", "first", None, doc[2]]
    assert [span.text for span in doc[3:4]._.test_cue] == ["未见"]


def test_split_invents_no_annotation():
    doc = doc_of("腹痛 加重")
    set_entities(doc, [Entity(0, 1, "ANATOMY")])
    assert not any(map(doc.has_annotation, ["SENT_START", "DEP", "TAG", "LEMMA", "MORPH"]))


def test_split_keeps_sentence_starts_without_a_parse():
    doc = doc_of("腹痛 。 胸闷", sent_starts=[True, False, True])
    set_entities(doc, [Entity(0, 1, "ANATOMY"), Entity(3, 4, "ANATOMY")])
    assert [t.is_sent_start for t in doc] == [True, False, False, True, False]


def test_widening_leaves_tokens_alone():
    doc = doc_of("右下 腹痛 伴 肝左叶 大")
    mentions = [Entity(0, 3, "A", 0.5), Entity(5, 6, "B", 0.9), Entity(6, 8, "C", 0.6)]
    set_entities(doc, mentions, split_tokens=False, spans_key="mine")
    assert len(doc) == 5
    assert texts(doc.ents) == [("右下腹痛", "A"), ("肝左叶", "C")]
    assert [span._.confidence for span in doc.spans["mine"]] == [0.5, 0.9, 0.6]


@pytest.mark.parametrize(
    ("host", "overwrite", "expected"),
    [
        ("胃", False, [("胃", "HOST"), ("后", "OTHER")]),
        ("行胃", False, [("行胃", "HOST"), ("后", "OTHER")]),
        ("胃", True, [("胃癌根治术", "OPERATION"), ("后", "OTHER")]),
        ("行胃", True, [("胃癌根治术", "OPERATION"), ("后", "OTHER")]),
        ("行胃癌根治术之", True, [("胃癌根治术", "OPERATION"), ("后", "OTHER")]),
    ],
)
def test_existing_entities_are_never_cut_short(host, overwrite, expected):
    nlp = spacy.blank("zh")
    nlp.add_pipe("entity_ruler").add_patterns(
        [{"label": "HOST", "pattern": host, "id": "rule"}, {"label": "OTHER", "pattern": "后"}]
    )
    doc = nlp("行胃癌根治术之后")
    set_entities(doc, find(doc.text), overwrite_ents=overwrite)
    assert texts(doc.ents) == expected
    assert any(token.ent_id_ for token in doc) != overwrite
    assert texts(doc.spans["cner"]) == [("胃癌根治术", "OPERATION")]


def test_blocked_tokens_stay_blocked():
    doc = doc_of("肝癌 术后")
    doc.set_ents([], blocked=[doc[0:1]])
    set_entities(doc, [Entity(0, 1, "ANATOMY")])
    assert (doc.ents, [t.ent_iob_ for t in doc]) == ((), ["B", "B", "O"])


def test_a_ruler_and_a_trained_ner_after_us_add_their_entities():
    spacy.util.fix_random_seed(0)
    nlp = spacy.blank("zh")
    nlp.add_pipe("ner")
    text = "北京人右下腹痛三天"
    examples = [Example.from_dict(nlp.make_doc(text), {"entities": [(0, 2, "GPE")]})]
    optimizer = nlp.initialize(lambda: examples)
    for _ in range(15):
        nlp.update(examples, sgd=optimizer)
    nlp.add_pipe("test_entities_terms", first=True)
    nlp.add_pipe("entity_ruler").add_patterns([{"label": "DATE", "pattern": "三天"}])
    assert texts(nlp(text).ents) == [("北京", "GPE"), ("右下腹", "ANATOMY"), ("三天", "DATE")]


@pytest.mark.parametrize("before", ["tok2vec", "tagger", "parser", "ner", None])
def test_any_position_in_zh_core_web_sm(core, before):
    host = core(NOTE)
    core.add_pipe("test_entities_terms", before=before)
    try:
        doc = core(NOTE)
    finally:
        core.remove_pipe("test_entities_terms")
    assert texts(doc.spans["cner"]) == list(TERMS.items())
    assert len(doc.tensor) == len(doc) > len(host)
    assert all(doc.has_annotation(name, require_complete=True) for name in ["TAG", "DEP"])
    assert "DATE" in [ent.label_ for ent in doc.ents]
    if before:
        assert set(TERMS.items()) <= set(texts(doc.ents))
    else:
        assert set(offsets(host.ents)) <= set(offsets(doc.ents))
        assert offsets(doc.sents) == offsets(host.sents)


def test_confidence_is_ours_alone():
    doc = doc_of("肝 转移")
    set_entities(doc, [Entity(0, 1, "ANATOMY", np.float32(0.5))])
    other = Span(doc, 0, 1, "ORG")
    assert [span._.confidence for span in (doc.ents[0], other, doc[0:1])] == [0.5, None, None]
    other._.confidence = 0.1
    assert (doc.ents[0]._.confidence, other._.confidence) == (0.5, 0.1)


@pytest.mark.slow
def test_confidence_travels_with_the_doc():
    nlp = spacy.blank("zh")
    nlp.add_pipe("test_entities_terms")
    saved = DocBin(docs=[nlp(NOTE)], store_user_data=True).to_bytes()
    docs = [
        *DocBin(store_user_data=True).from_bytes(saved).get_docs(Vocab()),
        *nlp.pipe([NOTE, NOTE], n_process=2, batch_size=1),
        Doc.from_docs([nlp("无"), nlp(NOTE)]),
        nlp(NOTE)[1:].as_doc(copy_user_data=True),
    ]
    assert [[ent._.confidence for ent in doc.ents] for doc in docs] == [[0.75] * len(TERMS)] * 5


@st.composite
def hosts(draw):
    words = draw(st.lists(st.text("肝a𬌗", min_size=1, max_size=4), min_size=1, max_size=8))

    def each(values):
        return draw(st.lists(values, min_size=len(words), max_size=len(words)))

    doc = Doc(
        Vocab(),
        words=words,
        spaces=each(st.booleans()),
        tags=[f"T{i}" for i in range(len(words))],
        heads=[draw(st.integers(0, i)) for i in range(len(words))],
        deps=[f"d{i}" for i in range(len(words))],
        ents=each(st.sampled_from(["O", "B-H", "I-H"])) if draw(st.booleans()) else None,
    )
    if doc[0].ent_iob_ == "I":
        doc.ents = []
    edges = sorted(draw(st.sets(st.integers(0, len(doc.text)))))
    mentions = [
        Entity(start, end, "OURS", 0.5)
        for start, end in pairwise(edges)
        if " " not in (doc.text[start], doc.text[end - 1]) and draw(st.booleans())
    ]
    return doc, mentions


@settings(derandomize=True, deadline=None, max_examples=150)
@given(hosts(), st.booleans(), st.booleans())
def test_any_tokens_and_mentions(host, split, overwrite):
    doc, mentions = host

    def parse():
        # By where each word ends, which its last piece keeps.
        return {(t.idx + len(t), t.tag_, t.dep_, t.head.idx + len(t.head)) for t in doc}

    text, arcs, sents, existing = doc.text, parse(), offsets(doc.sents), offsets(doc.ents)
    set_entities(doc, mentions, split_tokens=split, overwrite_ents=overwrite)
    ours, ents = offsets(doc.spans["cner"]), offsets(doc.ents)
    assert (doc.text, offsets(doc.sents)) == (text, sents)
    assert arcs <= parse()
    assert all(a <= m.start and m.end <= b for (a, b, _), m in zip(ours, mentions, strict=True))
    assert set(ents) <= {*ours, *existing}
    if split:
        assert ours == [m[:3] for m in mentions]
        win, lose = (ours, existing) if overwrite else (existing, ours)
        free = [x for x in lose if not any(x[0] < y[1] and y[0] < x[1] for y in win)]
        assert ents == sorted(win + free)

    once = doc.to_json()
    set_entities(doc, mentions, split_tokens=split, overwrite_ents=overwrite)
    assert doc.to_json() == once

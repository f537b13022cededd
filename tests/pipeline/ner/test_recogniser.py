"""The trained component in use."""

import json
import pickle
import shutil
import subprocess
import sys

import pytest
import spacy
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from spacy.tokens import Span

from spacy_cner.errors import CnerError

NOTE = "患者因胃癌行胃癌根治术，术后予奥沙利铂化疗。"
FOUND = [("胃癌", "DISEASE"), ("胃癌根治术", "OPERATION"), ("奥沙利铂", "DRUG")]
FILLER = "今日一般情况可患者口服阿司匹林"


def spans(doc):
    return [(e.start_char, e.end_char, e.label_) for e in doc.ents]


def named(doc):
    return [(e.text, e.label_) for e in doc.ents]


def assert_same(docs, others):
    for doc, other in zip(docs, others, strict=True):
        assert (doc.text, spans(doc)) == (other.text, spans(other))
        confidences = [e._.confidence for e in other.ents]
        assert [e._.confidence for e in doc.ents] == pytest.approx(confidences, abs=1e-4)


def python(code, *arguments, tmp_path):
    (script := tmp_path / "script.py").write_text(code, "utf-8")
    command = [sys.executable, script, *arguments]
    return json.loads(subprocess.check_output(command, timeout=300, cwd=tmp_path))


def test_it_finds_what_it_was_taught(nlp):
    doc = nlp(NOTE)
    assert named(doc) == FOUND == [(s.text, s.label_) for s in doc.spans["cner"]]
    assert all(0.5 < e._.confidence < 1 for e in doc.ents)
    assert Span(doc, 0, 2, "DISEASE")._.confidence is None
    assert nlp("否认高血压病史，口服阿司匹林。").ents[0]._.assertion == "absent"


def test_only_a_calibrated_pipeline_leaves_out_unlikely_entities(trained, model_path):
    def found(path, least):
        return named(spacy.load(path, config={"components.ner.min_confidence": least})(NOTE))

    assert found(trained / "training/model-best", 0.0) == found(model_path, 1.0) == FOUND
    assert found(trained / "training/model-best", 1.0) == []


def test_white_space_moves_no_offset(nlp):
    doc = nlp(text := "行 PET CT\u3000检查\r\n见肝转移")
    assert doc.text == text
    assert [text[start:end] for start, end, _ in spans(doc)] == ["PET CT", "肝"]


def test_characters_that_nfkc_would_lengthen_move_no_offset(nlp):
    assert named(nlp("Ⅲ期，38℃，5㎎，𬌗面，肝区痛。" + NOTE))[-3:] == FOUND


@pytest.mark.parametrize("text", ["ＣＴ示ＣＡ１２５升高", "ct示ca125升高", "CT示CA125升高"])
def test_width_and_case_change_nothing(nlp, text):
    assert spans(nlp(text)) == [(0, 2, "IMAGING"), (3, 8, "LAB")]


pieces = st.sampled_from(["", " ", "\n", "肝", "腹痛", "𬌗", "。", NOTE, FILLER * 9, NOTE * 60])


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.lists(st.lists(pieces, max_size=4).map("".join), max_size=8))
def test_a_note_does_not_depend_on_its_batch(nlp, texts):
    texts = ["腹痛", "", " ", "肝", "", *texts]
    docs = list(nlp.pipe(texts))
    assert [doc.text for doc in docs] == texts
    assert_same(docs, map(nlp, texts))
    assert all(e.text == e.text.strip() for doc in docs for e in doc.ents)


@pytest.mark.parametrize("size", [199, 200, 201, 255, 256, 257, 1000])
def test_a_long_sentence_is_read_to_its_end(nlp, size):
    doc = nlp((FILLER * 70 + "今日")[-size:])
    assert spans(doc)[-1] == (size - 6, size - 2, "DRUG")


def test_an_entity_across_the_edge_of_a_window_is_found_whole(nlp):
    copies = 200_000 // len(FILLER)  # 15 characters, so a third of the cuts fall in the drug
    assert named(nlp("今日" + FILLER * copies + "今日")) == [("阿司匹林", "DRUG")] * copies


def test_saving_copying_and_loading_again_change_nothing(nlp, model_path):
    blank = spacy.util.load_model_from_config(nlp.config)
    copies = [spacy.load(model_path), pickle.loads(pickle.dumps(nlp))]
    for copy in [*copies, blank.from_bytes(nlp.to_bytes())]:
        assert copy.get_pipe("ner").labels == nlp.get_pipe("ner").labels
        assert_same([copy(NOTE)], [nlp(NOTE)])


def test_loading_and_annotating_leave_the_hosts_seed_and_threads(model_path):
    before = torch.get_num_threads(), torch.get_rng_state().tolist()
    assert len(list(spacy.load(model_path).pipe([NOTE * 50] * 9))) == 9
    assert (torch.get_num_threads(), torch.get_rng_state().tolist()) == before


def test_a_new_process_needs_only_the_saved_folder(nlp, trained, tmp_path):
    nlp.to_disk(tmp_path / "saved")
    code = f"""
import json, socket, spacy
socket.socket.connect = None
doc = spacy.load("saved")({NOTE!r})
print(json.dumps([e._.confidence for e in doc.ents]))
"""
    hidden = (trained / "pretrained").rename(trained / "hidden")
    try:
        assert python(code, tmp_path=tmp_path) == [e._.confidence for e in nlp(NOTE).ents]
    finally:
        hidden.rename(trained / "pretrained")


@pytest.mark.parametrize("method", ["fork", "forkserver", "spawn"])
def test_several_processes_after_a_prediction(nlp, model_path, tmp_path, method):
    if method != "spawn" and sys.platform == "win32":
        pytest.skip("Windows has no fork")
    code = f"""
import json, multiprocessing, sys, spacy, torch
if __name__ == "__main__":
    multiprocessing.set_start_method(sys.argv[2])
    torch.set_num_threads(2)
    torch.ones(900, 900) @ torch.ones(900, 900)
    nlp = spacy.load(sys.argv[1])
    nlp({NOTE!r} * 400)
    docs = nlp.pipe([{NOTE!r} * 100] * 8, n_process=2, batch_size=2)
    print(json.dumps([[e._.confidence for e in doc.ents] for doc in docs]))
"""
    expected = pytest.approx([e._.confidence for e in nlp(NOTE * 100).ents], abs=1e-4)
    assert python(code, model_path, method, tmp_path=tmp_path) == [expected] * 8


@pytest.mark.parametrize("segmenter", ["char", "jieba", "pkuseg", "zh_core_web_sm"])
@pytest.mark.parametrize("first", [True, False])
def test_any_host_gives_the_same_entities(nlp, model_path, tmp_path, segmenter, first):
    if segmenter in ("char", "jieba"):
        host = spacy.blank("zh", config={"nlp.tokenizer.segmenter": segmenter})
    else:
        pytest.importorskip("zh_core_web_sm")
        host = spacy.load("zh_core_web_sm")
        for name in host.pipe_names if segmenter == "pkuseg" else ():
            host.remove_pipe(name)
    source = spacy.load(model_path)
    host.add_pipe("ner", source=source, name="clinical_ner", **({"first": True} if first else {}))
    host.to_disk(tmp_path)
    texts = [NOTE, "CT示CA125升高，右下腹疼痛。", "行 PET CT\u3000检查\r\n见肝转移", ""]
    for pipeline in (host, spacy.load(tmp_path)):
        for doc, ours in zip(pipeline.pipe(texts), nlp.pipe(texts), strict=True):
            found = [(s.start_char, s.end_char, s.label_) for s in doc.spans["cner"]]
            assert (doc.text, found) == (ours.text, spans(ours))


def test_terms_enter_the_lattice_and_are_saved(model_path, tmp_path):
    nlp, text = spacy.load(model_path), "术后予奥沙利柏化疗。"
    before = max((e._.confidence for e in nlp(text).ents if e.text == "奥沙利柏"), default=0)
    (tmp_path / "药.csv").write_bytes("名称,类别\r\n奥沙利柏,drug\r\n".encode("gbk"))
    nlp.get_pipe("ner").add_terms(tmp_path / "药.csv")
    nlp.get_pipe("ner").add_terms(["ＡＢＣ"], "LAB")
    nlp.to_disk(tmp_path / "saved")
    listing = (tmp_path / "saved/ner/lexicon.tsv").read_text("utf-8")
    assert "奥沙利柏\tDRUG\tuser" in listing and "abc\tLAB\tuser" in listing
    assert named(nlp(text)) == [("奥沙利柏", "DRUG")]
    assert nlp(text).ents[0]._.confidence > before
    assert_same([spacy.load(tmp_path / "saved")(text)], [nlp(text)])


@pytest.mark.parametrize("term", [("甲乙", "NOSUCH"), ("甲乙", None), ("甲", "DRUG")])
def test_a_bad_term_is_named_by_number_and_adds_nothing(nlp, term):
    with pytest.raises(CnerError, match="term 2 "):
        nlp.get_pipe("ner").add_terms([("丙丁", "DRUG"), term])
    assert "丙丁" not in nlp.get_pipe("ner").lexicon.terms


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("cfg", lambda data: data.replace(b'"format": 2', b'"format": 3'), "newer"),
        ("lexicon.tsv", lambda data: data.replace(b"format 2", b"format 3"), "newer"),
        (
            "weights.safetensors",
            lambda data: data.replace(b'format\\": 2', b'format\\": 3'),
            "newer",
        ),
        ("weights.safetensors", lambda data: data[:-9], "damaged"),
        ("weights.safetensors", lambda data: data[:-9000] + bytes(4096) + data[-4904:], "damaged"),
        ("weights.safetensors", lambda data: pickle.dumps([1]), "damaged"),
    ],
)
def test_a_newer_or_damaged_file_is_named(model_path, tmp_path, name, change, message):
    path = shutil.copytree(model_path, tmp_path / "copy") / "ner" / name
    path.write_bytes(change(path.read_bytes()))
    with pytest.raises(CnerError, match=f"{name}: .*{message}"):
        spacy.load(tmp_path / "copy")


def test_a_very_long_text_with_no_punctuation_loses_no_entity(nlp):
    text = "今日一般情况可患者口服阿司匹林" * 3000
    assert [ent.start_char for ent in nlp(text).ents] == list(range(11, len(text), 15))

import pickle

import pytest
import spacy
from spacy.tokens import DocBin

from spacy_cner.errors import CnerError

ENTITIES = {
    "DISEASE": ["胃癌", "胃 窦 腺 癌", "肺炎"],
    "OPERATION": ["胃癌根治术"],
    "DRUG": ["乐沙定", "艾恒", "某某灵"],
}
NOTE = "因胃癌行胃癌根治术，病理示胃 窦 腺 癌，予乐沙定、艾恒、某某灵，并发肺炎。"


@pytest.fixture
def nlp():
    nlp = spacy.blank("zh")
    patterns = [{"label": label, "pattern": p} for label in ENTITIES for p in ENTITIES[label]]
    nlp.add_pipe("entity_ruler").add_patterns(patterns)
    nlp.add_pipe("span_ruler").add_patterns(patterns)
    nlp.add_pipe("cner_linker", name="drug_linker", config={"table": "drugs"})
    return nlp


@pytest.fixture
def folder(cli, tmp_path):
    table = tmp_path / "icd.csv"
    table.write_text("C16.900,胃恶性肿瘤\nC16.301,胃窦恶性肿瘤\nM81400/3,腺癌\n", "utf-8")
    assert "for DISEASE" in cli("cner", "linker", table, tmp_path / "linker")
    return tmp_path / "linker"


def ids(doc):
    return [entity.kb_id_ for entity in doc.ents]


def test_drugs_need_no_file(nlp):
    doc = nlp(NOTE)
    assert ids(doc) == ["", "", "", "奥沙利铂", "奥沙利铂", "", ""]
    assert doc.ents[3]._.codes == [{"code": "奥沙利铂", "name": "奥沙利铂", "score": 1.0}]
    assert doc.ents[0]._.codes == doc.ents[5]._.codes == []
    assert [span.text for span in doc.spans["ruler"] if span.kb_id_] == ["乐沙定", "艾恒"]


def test_several_linkers_stand_in_one_pipeline_and_are_saved_with_it(nlp, folder, tmp_path):
    nlp.add_pipe("cner_linker", source=spacy.load(folder))
    nlp.to_disk(tmp_path / "both")
    for each in (nlp, spacy.load(tmp_path / "both"), pickle.loads(pickle.dumps(nlp))):
        empty, doc = each.pipe(["", NOTE])
        assert not empty.ents
        assert ids(doc) == ["C16.900", "", "C16.301", "奥沙利铂", "奥沙利铂", "", ""]
    stored = DocBin(docs=[doc], store_user_data=True).to_bytes()
    (doc,) = DocBin().from_bytes(stored).get_docs(spacy.blank("zh").vocab)
    assert [code["code"] for code in doc.ents[2]._.codes] == ["C16.301", "M81400/3"]


def test_a_later_linker_of_a_label_replaces_an_earlier(nlp, cli, tmp_path):
    (tmp_path / "drugs.csv").write_text("Y01,乐沙定\n", "utf-8")
    cli("cner", "linker", tmp_path / "drugs.csv", tmp_path / "drugs")
    nlp.add_pipe("cner_linker", source=spacy.load(tmp_path / "drugs"))
    doc = nlp(NOTE)
    assert ids(doc)[3:5] == ["Y01", ""] and doc.ents[4]._.codes == []


def test_the_threshold_can_be_raised(nlp, folder):
    strict = spacy.load(folder, config={"components.cner_linker.threshold": 0.999})
    nlp.add_pipe("cner_linker", source=strict)
    assert ids(nlp(NOTE))[:3] == ["", "", ""]


def test_a_linker_with_no_table_says_so(nlp):
    nlp.add_pipe("cner_linker")
    with pytest.raises(CnerError, match="has no table"):
        nlp(NOTE)


def test_the_command_replaces_only_a_linker_and_only_if_asked(cli, folder):
    table = folder.parent / "icd.csv"
    assert "--overwrite" in cli("cner", "linker", table, folder, status=1)
    cli("cner", "linker", table, folder, "--overwrite")
    (folder / "notes.txt").write_text("mine")
    assert "other than a linker" in cli("cner", "linker", table, folder, "--overwrite", status=1)
    assert "no such file" in cli("cner", "linker", folder / "no.csv", folder / "new", status=1)
    assert not (folder / "new").exists() and spacy.load(folder).pipe_names == ["cner_linker"]


@pytest.mark.slow
def test_child_processes_link_too(nlp, folder):
    nlp.add_pipe("cner_linker", source=spacy.load(folder))
    notes = [NOTE, "胃癌", NOTE]
    expected = ids(nlp("胃癌"))
    docs = list(nlp.pipe(notes, n_process=2, batch_size=1))
    assert [ids(doc) for doc in docs] == [ids(nlp(NOTE)), expected, ids(nlp(NOTE))]
    assert docs[1].ents[0]._.codes[0]["name"] == "胃恶性肿瘤"

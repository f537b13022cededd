"""The train step, with a user's own number of epochs, and with a second trainable component."""

import json
import re
import shutil
from zipfile import ZipFile

import spacy
from spacy.tokens import DocBin
from spacy.util import load_config, load_model_from_config


def test_a_users_number_of_epochs_is_obeyed(cli, trained, tmp_path):
    places = trained / "lattice.cfg", trained / "corpus", trained / "pretrained", tmp_path / "out"
    output = cli("cner", "train", *places, "--epochs", 2, "--workflow.final_epochs", 0)
    steps = [int(step) for step in re.findall(r"(?m)^ *\d+ +(\d+) +\d+\.\d\d ", output)]
    assert max(steps) == 2  # this corpus is one batch


def test_a_second_component_trains_is_kept_and_is_packaged(cli, trained, tmp_path):
    corpus = shutil.copytree(trained / "corpus", tmp_path / "corpus")
    for path in corpus.glob("*.spacy"):
        docs = list(DocBin().from_disk(path).get_docs(spacy.Vocab()))
        for doc in docs:
            doc.cats = {"化疗": float("化疗" in doc.text), "其他": float("化疗" not in doc.text)}
        DocBin(docs=docs, store_user_data=True).to_disk(path)
    config = load_config(trained / "lattice.cfg")
    config["nlp"]["pipeline"].append("textcat")
    model = {"@architectures": "spacy.TextCatBOW.v3", "exclusive_classes": True, "ngram_size": 1}
    config["components"]["textcat"] = {
        "factory": "textcat",
        "model": model | {"no_output_layer": False},
    }
    load_model_from_config(config, auto_fill=True).config.to_disk(tmp_path / "two.cfg")

    out, scores = tmp_path / "out", tmp_path / "scores.json"
    places = tmp_path / "two.cfg", corpus, trained / "pretrained", out
    cli("cner", "train", *places, "--training.max_steps", 60)
    before, after = (spacy.load(out / name) for name in ("model-dev", "model-best"))
    assert after.get_pipe("ner").to_bytes() != before.get_pipe("ner").to_bytes()
    doc = after("患者因胃癌行胃癌根治术，术后予奥沙利铂化疗。")
    assert doc.cats == before(doc.text).cats and doc.cats["化疗"] > 0.7 and len(doc.ents) == 3

    cli("cner", "evaluate", out / "model-best", corpus / "test.spacy", "--output", scores)
    cli("cner", "package", out / "model-best", scores, tmp_path / "wheels")
    with ZipFile(next(tmp_path.glob("wheels/*.whl"))) as wheel:
        assert any(name.endswith("textcat/model") for name in wheel.namelist())
        assert "textcat" in json.loads(wheel.read("zh_cner_lattice/meta.json"))["pipeline"]

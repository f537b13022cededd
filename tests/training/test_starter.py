"""What a small corpus gains from: the starter's notes, or a base and its own unlabelled notes."""

import shutil
from pathlib import Path

import pytest
import spacy

pytestmark = pytest.mark.slow

CONFIG = Path(__file__).parents[2] / "configs/lattice.cfg"
QUICK = "--workflow.teachers", 0, "--workflow.final_epochs", 0


def found(nlp, text):
    return [(ent.text, ent.label_) for ent in nlp(text).ents]


def test_the_starters_knowledge_comes_under_the_corpus_own_labels(cli, make_corpus, tmp_path):
    starter = [
        "因[胃癌|DISEASE]予[顺铂|DRUG]。",
        "[肝炎|DISEASE]伴[腹痛|SYMPTOM]，停[甲乙丙|DRUG]。",
    ]
    notes = (f"{'又' * n}{note}" for n in range(6) for note in starter)
    (tmp_path / "starter.txt").write_text("\n\n".join(notes), "utf-8")
    make_corpus(tmp_path / "ward", ["因[胃癌 病]予[顺铂 药]。", "因[肝炎 病]予[顺铂 药]，无腹痛。"])
    cli("cner", "prepare", "ward", tmp_path, tmp_path / "corpus", "--no-thuocl")
    places = CONFIG, tmp_path / "corpus", tmp_path / "pretrained"
    first = "--starter", tmp_path / "starter.txt", "--workflow.starter_epochs", 60, *QUICK
    cli("cner", "pretrain", *places, *first)
    assert "First stage (trained)" in cli("cner", "teach", *places, *first)
    assert "First stage (kept" in cli("cner", "teach", *places, *first)
    cli("cner", "train", *places, tmp_path / "out", "--training.max_steps", 1, *QUICK[:2])

    nlp = spacy.load(tmp_path / "out/model-best")
    assert nlp.get_pipe("ner").labels == ("病", "药")
    assert found(nlp, "肝炎伴腹痛，停甲乙丙。") == [("肝炎", "病"), ("甲乙丙", "药")]
    lexicon = nlp.get_pipe("ner").lexicon
    assert (lexicon.labels["阿司匹林"], lexicon.labels["甲乙丙"]) == ("药", "药")
    assert not lexicon.seen("甲乙丙")
    cli("cner", "teach", *places, *QUICK)
    assert not list(tmp_path.glob("pretrained/starter-*"))


def test_a_shared_first_stage_is_the_same_whichever_config_trains_it(cli, trained, tmp_path):
    (tmp_path / "starter.txt").write_text("因[胃癌|DISEASE]予[顺铂|DRUG]。", "utf-8")
    cli("cner", "prepare", "ward", trained / "data", tmp_path / "corpus", "--no-thuocl")
    options = "--starter", tmp_path / "starter.txt", "--workflow.teach_from", 10**9
    stages = []
    for name in ("lattice", "distilled"):
        places = CONFIG.with_stem(name), tmp_path / "corpus", tmp_path / name
        for step in ("pretrain", "teach"):
            cli("cner", step, *places, *options)
        (weights,) = tmp_path.glob(f"{name}/starter-*/model-last/ner/weights.safetensors")
        stages.append(weights.read_bytes())
    assert stages[0] == stages[1]


def test_a_base_learns_new_characters_from_the_unlabelled_notes(cli, trained, tmp_path):
    ward = shutil.copytree(trained / "data/ward", tmp_path / "ward")
    (ward / "unlabelled").mkdir()
    (ward / "unlabelled/1.txt").write_text("患者龋齿，龋齿疼痛，口服阿司匹林。", "utf-8")
    cli("cner", "prepare", "ward", tmp_path, tmp_path / "corpus", "--no-thuocl")
    base = trained / "training/model-best"
    places = CONFIG, tmp_path / "corpus", tmp_path / "pretrained"
    options = (
        "--base",
        base,
        "--workflow.teachers",
        1,
        "--workflow.teach_from",
        0,
        "--training.max_steps",
        10,
    )
    assert "adapted (trained) with 2 new characters" in cli("cner", "pretrain", *places, *options)
    assert "Teachers (trained)" in cli("cner", "teach", *places, *options)
    cli("cner", "train", *places, tmp_path / "out", *options)

    old, new = spacy.load(base), spacy.load(tmp_path / "out/model-best")
    for nlp, knows in ((old, False), (new, True)):
        embedders = nlp.get_pipe("ner").shim.network.embedders
        for index in (embedders["chars"].index, embedders["elmo"].bilm.index):
            assert (ord("龋") in index.keys) == knows
    note = "患者因胃癌行胃癌根治术，术后予奥沙利铂化疗。"
    assert found(new, note) == found(old, note)

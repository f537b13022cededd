"""What users stored with a release still opens.

The files hold weights, so they are not in the repository. They lie beside it, in shared/released,
or where SPACY_CNER_RELEASED says.
"""

import json
import os
from pathlib import Path

import pytest
import safetensors.torch
import spacy
import torch

from spacy_cner.architectures import storage
from spacy_cner.corpus import read_corpus

ROOT = Path(__file__).parents[1]
RELEASED = Path(os.environ.get("SPACY_CNER_RELEASED", ROOT.parent / "shared/released"))
CONFIG = ROOT / "configs/lattice.cfg"
NOTE = "患者因胃窦腺癌行远端胃大部切除术，术后予奥沙利铂化疗，无腹痛。"
FOUND = [
    ("DISEASE", "present"),
    ("OPERATION", "present"),
    ("DRUG", "present"),
    ("SYMPTOM", "absent"),
]


@pytest.fixture
def release():
    if not (RELEASED / "0.1.0").is_dir():
        pytest.skip(f"the files of release 0.1.0 are not in {RELEASED}")
    return RELEASED / "0.1.0"


def found(nlp, text):
    return [(ent.label_, ent._.assertion) for ent in nlp(text).ents]


@pytest.mark.slow
def test_the_pipeline_annotates_and_reads_the_clean_view(release):
    nlp = spacy.load(release / "pipeline")
    exported = "<p>患者因胃竇腺癌行遠端胃大部切除術，術後予奧沙<b>利鉑</b>化療，無&nbsp;腹痛。</p>"
    assert found(nlp, NOTE) == found(nlp, " ".join(NOTE)) == found(nlp, exported) == FOUND
    listed = nlp("出院诊断：\n高血压\n糖尿病\n冠心病")
    assert [ent.text for ent in listed.ents] == ["高血压", "糖尿病", "冠心病"]


def test_the_corpus_opens_whole(release):
    splits = json.loads((release / "corpus/corpus.json").read_text("utf-8"))["splits"]
    for split, counts in splits.items():
        records, _ = read_corpus(release / f"corpus/{split}.spacy")
        assert len(records) == counts["records"]
        assert sum(len(record.entities) for record in records) == counts["entities"]
        assert len({record.group for record in records}) == counts["groups"]


@pytest.mark.slow
@pytest.mark.parametrize("from_base", [False, True])
def test_the_corpus_trains_from_the_pretrained_folder_or_the_pipeline(
    cli, release, from_base, tmp_path
):
    places = CONFIG, release / "corpus", release / "pretrained", tmp_path / "out"
    steps = "--training.max_steps", 10 if from_base else 60, "--workflow.final_epochs", 0
    cli("cner", "train", *places, *steps, "--base", release / "pipeline" if from_base else "")
    score = spacy.load(tmp_path / "out/model-best").meta["performance"]["ents_f"]
    assert score > (0.85 if from_base else 0.6)


def test_tables_of_format_1_move_their_traditional_characters():
    def bigram(pair):
        return ord(pair[0]) << 21 | ord(pair[1])

    chars = sorted(map(ord, "中術癌发發"))
    old = {
        "chars.index.keys": torch.tensor(chars),
        "chars.vectors": torch.tensor([0.0, *chars])[:, None],
        "bigrams.keys": torch.tensor([bigram("癌症"), bigram("術後")]),
        "bigrams.vectors": torch.tensor([[1.0], [2.0]]),
    }
    new, _ = storage.load(safetensors.torch.save(old, {"spacy-cner": '{"format": 1}'}), "old")
    rows = zip(new["chars.index.keys"].tolist(), new["chars.vectors"][1:, 0].tolist(), strict=True)
    assert {chr(key): chr(int(row)) for key, row in rows} == dict(
        zip("中术癌发發", "中術癌发發", strict=True)
    )
    assert new["bigrams.keys"].tolist() == [bigram("术后"), bigram("癌症")]
    assert new["bigrams.vectors"].tolist() == [[2], [1]]

"""One small but full-size pipeline, trained once through the commands that users run."""

import re
import shutil
from pathlib import Path

import pytest
import spacy
from spacy.cli import app
from typer.testing import CliRunner

import spacy_cner.cli  # noqa: F401 (the `spacy` command loads this through its entry point)

ROOT = Path(__file__).parents[1]
NOTES = [
    "患者因[胃癌 DISEASE]行[胃癌根治术 OPERATION]，术后予[奥沙利铂 DRUG]化疗。",
    "[CT IMAGING]示[CA125 LAB]升高，[右下腹 ANATOMY][疼痛 SYMPTOM]。",
    "行 [PET CT IMAGING] 检查，见[肝 ANATOMY]转移。",
    "否认[高血压 DISEASE]病史，口服[阿司匹林 DRUG]。",
    "患者[腹痛 SYMPTOM]三天，[白细胞 LAB]升高，[肝区 ANATOMY]不适。",
    "今日一般情况可患者口服[阿司匹林 DRUG]今日一般情况可患者口服[阿司匹林 DRUG]今日",
]


def pytest_collection_modifyitems(items):
    for item in items:
        if "trained" in item.fixturenames:
            item.add_marker(pytest.mark.slow)


def run(*arguments, status=0):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


def as_bio(notes):
    lines = []
    for note in notes:
        lines.append("-DOCSTART-\tO\n")
        for mention, label, other in re.findall(r"\[([^]]+) (\w+)\]|(.)", note):
            lines += [f"{c}\t{'I' if i else 'B'}-{label}" for i, c in enumerate(mention)]
            lines += [f"{c}\tO" for c in other]
        lines.append("")
    return "\n".join(lines)


def write_corpus(folder, notes):
    """Each split has the same entities, in notes that differ enough not to count as copies."""
    folder.mkdir(parents=True)
    train = [*notes, *(a + b for a, b in zip(notes, [*notes[1:], notes[0]], strict=True))]
    (folder / "train.bio").write_text(as_bio(train), "utf-8")
    for split, filler in (("dev", "复诊。"), ("test", "随访。")):
        held_out = [note.replace("，", f"，{filler}") + filler * 6 for note in notes[:5]]
        (folder / f"{split}.bio").write_text(as_bio(held_out), "utf-8")


@pytest.fixture(scope="session")
def cli():
    return run


@pytest.fixture(scope="session")
def make_corpus():
    return write_corpus


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """A folder with data/ward, corpus, pretrained and training."""
    folder = tmp_path_factory.mktemp("trained")
    write_corpus(folder / "data" / "ward", NOTES)
    shutil.copytree(ROOT / "configs", folder, dirs_exist_ok=True)
    corpus, pretrained = folder / "corpus", folder / "pretrained"
    run("cner", "prepare", "ward", folder / "data", corpus, "--no-thuocl")
    run("cner", "pretrain", folder / "lattice.cfg", corpus, pretrained)
    steps = ["--training.max_steps", 150, "--training.dropout", 0.1]
    run("cner", "train", folder / "lattice.cfg", corpus, pretrained, folder / "training", *steps)
    return folder


@pytest.fixture(scope="session")
def model_path(trained):
    return trained / "training" / "model-last"


@pytest.fixture(scope="session")
def nlp(model_path):
    """Shared by all tests, so not to be changed."""
    return spacy.load(model_path)

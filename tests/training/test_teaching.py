"""Teachers, their student, and the last fit on the dev set."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import spacy

from spacy_cner.architectures import storage
from spacy_cner.architectures.soft_labels import pack_soft_labels, read_soft_labels

pytestmark = pytest.mark.slow

CONFIGS = Path(__file__).parents[2] / "configs"
NOTES = [
    "患者因[胃癌 DISEASE]入院，予[顺铂 DRUG]化疗。",
    "口服[阿司匹林 DRUG]，否认[肝炎 DISEASE]。",
]
UNLABELLED = ["患者因肝炎入院，予阿司匹林。", "口服顺铂，否认胃癌。"]
TWO = "--workflow.teachers", 2


@pytest.fixture(scope="module")
def folder(cli, make_corpus, tmp_path_factory):
    folder = tmp_path_factory.mktemp("teaching")
    make_corpus(folder / "ward", NOTES)
    (folder / "ward/unlabelled").mkdir()
    for number, note in enumerate(UNLABELLED):
        (folder / f"ward/unlabelled/{number}.txt").write_text(note, "utf-8")
    cli("cner", "prepare", "ward", folder, folder / "corpus", "--no-thuocl")
    cli("cner", "pretrain", *places(folder))
    assert "Teachers (trained)" in cli("cner", "teach", *places(folder), *TWO)
    return folder


def places(folder):
    return CONFIGS / "fast.cfg", folder / "corpus", folder / "pretrained"


def found(nlp, text):
    return [(ent.text, ent.label_) for ent in nlp(text).ents]


def test_teachers_label_the_unlabelled_notes_alone_and_are_kept(cli, folder):
    (path,) = folder.glob("pretrained/taught-*")
    windows = read_soft_labels(path)
    assert [window.text.replace(",", "，") for window in windows] == UNLABELLED
    for window in windows:
        np.testing.assert_allclose(window.marginals.tags.sum(1), 1, atol=1e-2)
    assert "kept from an earlier run" in cli("cner", "teach", *places(folder), *TWO)


def test_a_student_learns_what_its_soft_labels_say(cli, folder, tmp_path):

    folder = shutil.copytree(folder, tmp_path / "copy")
    (path,) = folder.glob("pretrained/taught-*")
    outside = []
    for window in read_soft_labels(path):
        tags, pairs = map(np.zeros_like, window.marginals)
        tags[:, 0], pairs[0, 0] = 1, len(tags) - 1
        outside.append(window._replace(marginals=type(window.marginals)(tags, pairs)))

    def student(name):
        steps = "--training.max_steps", 100, "--workflow.final_epochs", 0
        cli("cner", "train", *places(folder), tmp_path / name, *steps)
        return spacy.load(tmp_path / name / "model-last")

    assert found(student("taught"), UNLABELLED[1]) == [("顺铂", "DRUG"), ("胃癌", "DISEASE")]
    path.write_bytes(storage.dump(*pack_soft_labels(outside)))
    assert found(student("misled"), UNLABELLED[1]) == []


def test_with_no_unlabelled_notes_there_are_no_teachers_and_no_old_soft_labels(
    cli, folder, tmp_path
):
    folder = shutil.copytree(folder, tmp_path / "copy")
    (folder / "corpus/unlabelled.jsonl").write_text("")
    assert "No teachers" in cli("cner", "teach", *places(folder))
    assert not list(folder.glob("pretrained/taught-*"))


@pytest.mark.parametrize("label", ["DRUG", "DEVICE"])
def test_the_last_fit_learns_dev_and_keeps_the_figures_from_before(cli, folder, label, tmp_path):
    folder = shutil.copytree(folder, tmp_path / "copy")
    with (folder / "ward/dev.bio").open("a", encoding="utf-8") as dev:
        # Two notes, so that cross-fitting shows each of them the term.
        for verb in "用拔":
            dev.write(f"\n-DOCSTART-\tO\n\n{verb}\tO\n甲\tB-{label}\n乙\tI-{label}\n。\tO\n")
    cli("cner", "prepare", "ward", folder, folder / "corpus", "--no-thuocl")
    cli("cner", "train", *places(folder), tmp_path / "out", "--training.max_steps", 100)
    before, after = (tmp_path / "out" / name for name in ("model-dev", "model-best"))
    assert ("甲乙", label) not in found(spacy.load(before), "用甲乙。")
    assert found(spacy.load(after), "用甲乙。") == [("甲乙", label)]
    for file, key in (("meta.json", "performance"), ("ner/cfg", "calibration")):
        old, new = (json.loads((m / file).read_text("utf-8"))[key] for m in (before, after))
        assert old == new


def test_an_unknown_workflow_setting_is_explained(cli, folder):
    assert "teachers (int)" in cli(
        "cner", "teach", *places(folder), "--workflow.pupils=1", status=1
    )


def test_a_missing_gpu_is_explained(cli, folder):
    assert "--gpu-id 99" in cli("cner", "teach", *places(folder), "--gpu-id", 99, status=1)


def test_a_word_model_neither_teaches_nor_is_taught(cli, folder):
    _, *rest = places(folder)
    words = "papers/word-bilstm-crf"
    teacher = [CONFIGS / "fast.cfg", *rest, "--workflow.teacher", words]
    student = [CONFIGS / f"{words}.cfg", *rest, "--workflow.teacher", "lattice", *TWO]
    for arguments in (teacher, student):
        assert "word-bilstm-crf.cfg: teachers and" in cli("cner", "teach", *arguments, status=1)

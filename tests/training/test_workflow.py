"""The workflow as a user without a checkout meets it, in a throw-away environment."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path
from zipfile import ZipFile

import pytest

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
NOTES = [
    "患者因[胃癌 DISEASE]入院，予[顺铂 DRUG]化疗。",
    "口服[阿司匹林 DRUG]，否认[肝炎 DISEASE]。",
]
META = "import spacy, json; print(json.dumps(spacy.load('zh_cner_lattice').meta))"


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    """Runs a Python that has the plugin's wheel, and borrows only its dependencies from ours."""
    folder = tmp_path_factory.mktemp("environment")
    venv.create(folder / "venv")
    paths = sysconfig.get_paths("venv", {"base": folder / "venv", "platbase": folder / "venv"})
    Path(paths["purelib"], "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    executable = Path(paths["scripts"], "python.exe" if sys.platform == "win32" else "python")

    def run(*arguments, cwd=folder, status=0):
        command, environment = [executable, *arguments], os.environ | {"PYTHONUTF8": "1"}
        done = subprocess.run(
            command, cwd=cwd, env=environment, capture_output=True, encoding="utf-8"
        )
        assert done.returncode == status, done.stdout + done.stderr
        return done.stderr if status else done.stdout

    source = folder / "source"
    for name in ("spacy_cner", "configs", "assets"):
        shutil.copytree(ROOT / name, source / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in (
        "setup.cfg",
        "setup.py",
        "pyproject.toml",
        "MANIFEST.in",
        "project.yml",
        "README.md",
    ):
        shutil.copy(ROOT / name, source)
    run("-m", "pip", "install", source, "--no-index", "--no-deps", "--no-build-isolation")
    shutil.rmtree(source)
    return run


@pytest.fixture(scope="module")
def project(python, make_corpus, tmp_path_factory):
    """A project folder after `all` on the user's own notes."""
    folder = tmp_path_factory.mktemp("work") / "my project"
    python("-m", "spacy", "cner", "init", folder)
    make_corpus(folder / "data" / "外科 notes", NOTES)
    # A few of the starter's notes stand in for them all, which take minutes to learn.
    notes = (folder / "assets/sample/train/oncology.txt").read_text("utf-8")
    (folder / "few.txt").write_text("\n\n".join(notes.split("\n\n")[:4]), "utf-8")
    options = [
        "--vars.starter",
        "few.txt",
        "--vars.corpus",
        "外科 notes",
        "--vars.prepare",
        " --no-thuocl",
    ]
    output = python("-m", "spacy", "project", "run", "all", ".", *options, cwd=folder)
    assert "First stage (trained)" in output and "starter model" not in output
    return folder


def test_the_installed_pipeline_says_where_it_came_from(python, project):
    meta = json.loads(python("-c", META))
    scores = json.loads((project / "metrics/外科 notes/lattice.json").read_text("utf-8"))
    assert meta["performance"]["ents_f"] == scores["strict"]["f"] > 0.5
    assert meta["labels"]["ner"] == ["DISEASE", "DRUG"]
    assert "外科 notes" in meta["description"] and meta["license"] != "MIT"
    with ZipFile(next(project.glob("packages/*/*.whl"))) as wheel:
        readme = wheel.read(next(n for n in wheel.namelist() if n.endswith("METADATA"))).decode()
    assert "Requires-Dist" not in readme
    assert all(part in readme for part in ("外科 notes", meta["license"], "DRUG", "ENTS_F"))


def test_a_failed_step_stops_the_run_and_says_which_files_go_where(python, project):
    arguments = ["-m", "spacy", "project", "run", "all", ".", "--vars.corpus", "ccks2019"]
    message = python(*arguments, cwd=project, status=1)
    assert "subtask1_training_part1.txt" in message and "Yidu Cloud" in message
    assert not (project / "pretrained/ccks2019").exists()


def test_a_model_of_real_notes_is_replaced_only_when_asked(python, project, cli, tmp_path):
    cli("cner", "prepare", "sample", tmp_path, tmp_path / "sample", "--assets", project / "assets")
    about = json.loads((tmp_path / "sample/corpus.json").read_text("utf-8"))
    assert about["synthetic"] and len(about["splits"]["train"]["labels"]) == 10
    # The trained weights stand in for the starter's, which take minutes to train.
    model = shutil.copytree(project / "training/外科 notes/lattice/model-best", tmp_path / "model")
    meta = json.loads((model / "meta.json").read_text("utf-8"))
    meta["cner"]["corpora"] = [about]
    (model / "meta.json").write_text(json.dumps(meta), "utf-8")
    cli("cner", "package", model, project / "metrics/外科 notes/lattice.json", tmp_path / "wheels")

    install = ["-m", "spacy", "cner", "install", tmp_path / "wheels"]
    assert "--vars.replace true" in python(*install, status=1)
    assert "外科 notes" in json.loads(python("-c", META))["description"]
    assert "starter model" in python(*install, "--replace", "true")
    assert "starter" not in python(
        "-m", "spacy", "cner", "install", project / "packages/外科 notes"
    )


def test_nothing_of_the_users_is_overwritten(cli, trained, tmp_path):
    (tmp_path / "project.yml").write_text("mine")
    assert "already has project.yml" in cli("cner", "init", tmp_path, status=1)
    inputs = [trained / "lattice.cfg", trained / "corpus"]
    assert "other files" in cli(
        "cner", "train", *inputs, trained / "pretrained", tmp_path, status=1
    )
    earlier = shutil.copytree(trained / "training", tmp_path / "training")
    assert "no such file" in cli("cner", "train", *inputs, tmp_path / "none", earlier, status=1)
    assert (earlier / "model-best/ner/weights.safetensors").exists()
    assert (tmp_path / "project.yml").read_text() == "mine"


def test_confidences_are_calibrated_on_dev(trained):
    best, last = (
        json.loads((trained / "training" / name / "ner/cfg").read_text())["calibration"]
        for name in ("model-best", "model-last")
    )
    assert last == [1, 1, 0] != best

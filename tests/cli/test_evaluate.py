import json
import os
import re
import shutil
import subprocess

import pytest
import spacy
from spacy.cli import app
from spacy.language import Language
from spacy.training import Example
from typer.testing import CliRunner

import spacy_cner.cli  # noqa: F401
from spacy_cner.pipeline.ner.entities import set_entities
from spacy_cner.text.entity import Entity

NOTES = [
    ("血糖<3.9\n予葡萄糖\n复查", [(0, 2, "LAB"), (8, 11, "DRUG")]),
    ("腹痛，服 阿司匹林", [(0, 1, "ANATOMY"), (4, 9, "DRUG")]),
    ("</template><script>胃癌</script>", [(19, 21, "DISEASE")]),
]
RULES = {"血糖": "LAB", "腹痛": "SYMPTOM", "阿司匹林": "DRUG"}


@Language.component("test_evaluate_glucose")
def glucose(doc):
    found = re.finditer("葡萄糖", doc.text)
    set_entities(doc, [Entity(*match.span(), "DRUG", 0.8) for match in found])
    return doc


def write(path, notes, encoding="utf-8"):
    lines = [json.dumps({"text": text, "label": gold}, ensure_ascii=False) for text, gold in notes]
    path.write_text("\n".join(lines), encoding=encoding)
    return path


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    nlp = spacy.blank("zh")
    nlp.add_pipe("entity_ruler").add_patterns(
        [{"label": v, "pattern": k} for k, v in RULES.items()]
    )
    nlp.add_pipe("test_evaluate_glucose")
    path = tmp_path_factory.mktemp("model")
    nlp.to_disk(path)
    return str(path)


@pytest.fixture
def run(model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "test.jsonl", NOTES)

    def invoke(*options, model=model, data="test.jsonl", status=0):
        result = CliRunner().invoke(app, ["cner", "evaluate", model, data, *options])
        assert result.exit_code == status, result.output
        return result.output

    return invoke


def saved(folder):
    return json.loads((folder / "scores.json").read_text(encoding="utf-8"))


def test_scores_are_printed_and_saved(run, tmp_path):
    write(tmp_path / "train.jsonl", [("血糖，胃癌", [(0, 2, "LAB"), (3, 5, "DISEASE")])], "gbk")
    printed = run("--output", "scores.json", "--train", "train.jsonl")
    scores = saved(tmp_path)
    assert (scores["format"], scores["records"]) == (1, 3)
    # The answer " 阿司匹林" is scored as published, space and all.
    assert [scores["strict"][key] for key in "prf"] == pytest.approx([2 / 4, 2 / 5, 4 / 9])
    assert scores["overlap"]["by_label"]["DRUG"]["f"] == 1
    assert scores["seen"] == {"r": 0.5, "correct": 1, "gold": 2}
    assert scores["unseen"] == {"r": 1 / 3, "correct": 1, "gold": 3}
    assert scores["calibration"]["ece"] == pytest.approx(0.2)
    assert scores["interval"]["groups"] == 3
    assert re.search(r"5 +4 +50.0 +40.0 +44.4 +75.0 +60.0 +66.7 +All", printed)
    assert "No answer has the label SYMPTOM" in printed
    assert not re.search("[一-鿿]", printed + json.dumps(scores, ensure_ascii=False))


def test_our_component_knows_what_it_saw(run, tmp_path):
    nlp = spacy.blank("zh")
    nlp.add_pipe("cner", name="clinical_ner")
    example = Example.from_dict(nlp.make_doc("血糖升高"), {"entities": [(0, 2, "LAB")]})
    nlp.initialize(lambda: [example])
    nlp.to_disk(tmp_path / "ours")
    run("--output", "scores.json", model="ours")
    scores = saved(tmp_path)
    assert scores["seen_from"] == "lexicon"
    assert (scores["seen"]["gold"], scores["unseen"]["gold"]) == (1, 4)


def test_ignore_symptom(run, tmp_path):
    printed = run("--ignore", "SYMPTOM", "--output", "scores.json")
    assert "1 predictions, 0 answers, and 1 ANATOMY answers inside" in printed
    assert saved(tmp_path)["strict"]["f"] == pytest.approx(4 / 7)
    assert "seen" not in saved(tmp_path)
    run("--ignore", "SYMPTOM", "--keep-inside", "--output", "scores.json")
    assert saved(tmp_path)["strict"]["f"] == pytest.approx(4 / 8)


def test_inner_entities_are_scored_and_shown(run, tmp_path):
    nlp = spacy.blank("zh")
    ruler = nlp.add_pipe("span_ruler", config={"spans_key": "cner", "annotate_ents": True})
    ruler.add_patterns([{"label": "DISEASE", "pattern": "胃癌"}, {"label": "B", "pattern": "胃"}])
    nlp.to_disk(tmp_path / "nested")
    write(tmp_path / "a.jsonl", [("胃癌", [(0, 2, "DISEASE"), (0, 1, "B")])])
    printed = run("-o", "scores.json", "--html", "page.html", model="nested", data="a.jsonl")
    assert saved(tmp_path)["strict"]["f"] == saved(tmp_path)["inner"]["r"] == 1
    assert "Recall, inner entities" in printed and "misses" not in printed
    assert (tmp_path / "page.html").read_text("utf-8").count("胃</mark>癌</mark>") == 2
    assert "--outermost" in run(model="nested")
    run("-o", "scores.json", "--outermost", model="nested")
    assert saved(tmp_path)["strict"]["p"] == 1


def test_reader_options(run, tmp_path):
    write(tmp_path / "big5.jsonl", [("血糖", [(0, 2, "test")]), ("血", [(0, 9, "test")])], "big5")
    options = ["--encoding", "big5", "--label", "test=LAB", "--output", "scores.json"]
    assert "big5.jsonl" in run(*options, data="big5.jsonl", status=1)
    assert "left out of the scores: 1" in run(*options, "--skip-invalid", data="big5.jsonl")
    assert saved(tmp_path)["strict"]["f"] == 1


def test_a_pipeline_that_finds_nothing(run, tmp_path):
    run("--output", "scores.json", "--html", "page.html", model="blank:zh")
    assert saved(tmp_path)["strict"]["f"] == 0
    assert "no confidences" in (tmp_path / "page.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("options", "arguments", "message"),
    [
        (["--html", "test.jsonl"], {}, "Write it elsewhere"),
        (["--html", "scores.json"], {}, "Write it elsewhere"),
        (["--train", "absent"], {}, "absent: no such file"),
        (["--gpu-id", "99"], {}, "--gpu-id 99"),
        ([], {"model": "absent"}, "Can't find model"),
        ([f"--ignore={x}" for x in ("lab", "drug", "anatomy", "disease")], {}, "no answers"),
    ],
)
def test_a_refusal_changes_no_file(run, tmp_path, options, arguments, message):
    (tmp_path / "scores.json").write_text("earlier")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert message in run("--output", "scores.json", *options, **arguments, status=1)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_page_is_self_contained_and_keeps_text_as_text(run, tmp_path):
    write(tmp_path / "test.jsonl", [*NOTES, ("肝", [(0, 1, '"><img src=x>')])])
    run("--html", "page.html")
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert not re.search(r"https?:|<img|<link|url\(", page)
    assert (page.count("<script"), page.count("</template>")) == (1, 4)
    assert re.sub("</?mark[^>]*>", "", page).count("血糖&lt;3.9\n予葡萄糖\n复查") == 2


@pytest.mark.slow
def test_a_browser_shows_the_first_page_of_records(run, tmp_path):
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    write(tmp_path / "test.jsonl", NOTES * 15)
    run("--html", "page.html")
    flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]
    flags += ["--disable-background-networking", "--disable-component-update"]
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags.append("--no-sandbox")
    flags += [f"--user-data-dir={tmp_path / 'profile'}", "--dump-dom"]
    command = [chromium, *flags, (tmp_path / "page.html").as_uri()]
    dom = subprocess.run(command, capture_output=True, check=True, timeout=120).stdout.decode()
    shown = dom[: dom.index("<template")]
    assert "1–20 of 45" in shown
    assert shown.count("<article>") == 20
    assert "血糖&lt;3.9\n予葡萄糖\n复查" in re.sub("</?mark[^>]*>", "", shown)


def ruler(folder, rules):
    nlp = spacy.blank("zh")
    nlp.add_pipe("entity_ruler").add_patterns(
        [{"label": v, "pattern": k} for k, v in rules.items()]
    )
    nlp.to_disk(folder)
    return str(folder)


def test_a_base_is_scored_fairly_whatever_its_labels(run, tmp_path):
    rules = {"血糖": "检验", "腹痛": "SYMPTOM", "复查": "SYMPTOM", "葡萄": "drug", "无": "DISEASE"}
    base = ruler(tmp_path / "base", rules)
    printed = run("--base", base, "-o", "scores.json", "--html", "a.html")
    scores = saved(tmp_path)["base"]
    assert scores["read_as"] == {"drug": "DRUG", "检验": "LAB"}
    assert scores["lacks"] == ["ANATOMY"]
    assert scores["left_out"] == {"base": {"SYMPTOM": 2}, "model": {"SYMPTOM": 1}}
    f = {key: [scores[key][side]["f"] for side in ("base", "model")] for key in ("all", "shared")}
    assert f == {"all": [2 / 7, 4 / 8], "shared": [2 / 6, 4 / 7]}
    assert scores["by_label"]["LAB"]["interval"] == [0, 0]
    assert re.search(r"5 +28.6 +50.0 +\+21.4 +\S+ to \S+ +All", printed)
    page = (tmp_path / "a.html").read_text(encoding="utf-8")
    for line in ("+23.8 on the labels that both have; to trust", "has no ANATOMY", "检验 as LAB"):
        assert line in printed and line in page


def test_both_have_the_same_answers_when_symptoms_are_ignored(run, tmp_path):
    base = ruler(tmp_path / "base", {"腹": "ANATOMY"})
    run("--base", base, "-o", "scores.json", "--ignore", "SYMPTOM")
    row = saved(tmp_path)["base"]["by_label"]["ANATOMY"]
    assert (row["base"]["gold"], row["model"]["gold"], row["difference"]) == (1, 1, -1)


@pytest.mark.parametrize(
    ("rules", "verdict"),
    [
        ({"胰岛素": "DRUG"}, "+45.7: the model is better."),
        ({"葡萄糖": "DRUG", "阿司匹林": "DRUG", "胰岛素": "DRUG"}, "-14.3: the model is worse."),
        ({"阿司匹林": "DRUG", "胰岛素": "DRUG"}, "which may be the luck of these notes."),
        ({"予": "OTHER"}, "cannot be compared."),
    ],
)
def test_the_verdict_follows_the_paired_interval(run, tmp_path, rules, verdict):
    drugs = ["葡萄糖", "阿司匹林", "阿司匹林", "胰岛素"] * 10
    write(
        tmp_path / "a.jsonl",
        [(f"予{d}{n}", [(1, 1 + len(d), "DRUG")]) for n, d in enumerate(drugs)],
    )
    printed = run("--base", ruler(tmp_path / "base", rules), data="a.jsonl")
    assert verdict in printed


def test_a_base_that_is_absent_missing_or_the_model_itself(run, model, tmp_path):
    assert "base" not in run("--base", "")
    assert "is now the model itself" in run("--base", model, "-o", "scores.json")
    assert "base" not in saved(tmp_path)
    assert "nowhere is neither" in run("--base", "nowhere", "-o", "other.json", status=1)
    assert not (tmp_path / "other.json").exists()

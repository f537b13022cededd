"""Files that the user may not read, and files whose names are not UTF-8."""

import json
import locale
import os
import sys
from pathlib import Path

import pytest

from spacy_cner.corpus.docbin import read_docbin

ROWS = [json.dumps({"text": f"胃炎{n}天", "label": [[0, 2, "病"]]}) + "\n" for n in range(12)]


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text, "utf-8")


PREPARE = ["prepare", "ward", "data", "out", "--no-thuocl"]


@pytest.mark.skipif(os.name != "posix", reason="Windows has no modes")
@pytest.mark.parametrize(
    ("closed", "command"),
    [
        ("data/ward/unlabelled", PREPARE),
        ("data/ward/unlabelled/p1", PREPARE),
        ("data/ward/unlabelled/p1/a.txt", PREPARE),
        ("data/ward/terms", PREPARE),
        ("data/ward/label-map.txt", PREPARE),
        ("data", PREPARE),
        ("linked map", PREPARE),
        ("linked notes", PREPARE),
        ("data/ward", ["convert", "data/ward/train.jsonl", "out.spacy"]),
        ("data/ward", ["evaluate", "blank:zh", "data/ward/train.jsonl"]),
    ],
)
def test_what_may_not_be_read_is_an_error_that_says_so(closed, command, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("data/ward/train.jsonl", "".join(ROWS))
    write("data/ward/unlabelled/p1/a.txt", "头痛")
    write("data/ward/terms/a.txt", "顺铂")
    write("linked notes/more/a.txt", "腹痛")
    write("linked map/map.txt", "病=DISEASE")
    Path("data/ward/label-map.txt").symlink_to("../../linked map/map.txt")
    Path("data/ward/unlabeled").symlink_to("../../linked notes/more")
    # Also imports what the command needs, which another user might not be allowed to.
    printed = cli("cner", *(part.replace("out", "first") for part in command))
    assert command is not PREPARE or ("texts: 2" in printed and "DISEASE" in printed)
    tmp_path.chmod(0o777)
    user = os.geteuid()
    Path(closed).chmod(0)
    os.seteuid(user or 65534)  # Nothing is forbidden to root.
    try:
        printed = cli("cner", *command, status=1)
    finally:
        os.seteuid(user)
        Path(closed).chmod(0o700)
    assert "Permission denied: 'data" in printed
    assert not list(Path().glob("out*"))


@pytest.mark.skipif(sys.platform != "linux", reason="other systems keep names as Unicode")
def test_gbk_names_in_utf8_mode(cli, tmp_path, monkeypatch):
    def gbk(name):
        return os.fsdecode(name.encode("gbk"))

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(locale, "getencoding", lambda: "gbk")
    for name, text in {
        "训练/内科.jsonl": "".join(ROWS[1:]),
        "训练/说明.txt": "见附件",
        "测试/答案.csv": "7,病史,胃炎 0 1 病;\n",
        "测试/病史/病史-7.txtoriginal.txt": "胃炎三天",
        "unlabelled/患者甲/入院.txt": "头痛",
        "terms/药品.txt": "顺铂",
    }.items():
        write(gbk(f"data/病房/{name}"), text)
    cli("cner", "prepare", gbk("病房"), "data", "out", "--no-thuocl", "--label", gbk("病=疾病"))
    [record] = read_docbin(Path("out/test.spacy"))
    assert (record.id, record.entities[0].label) == ("测试/病史/病史-7.txtoriginal.txt", "疾病")
    about = json.loads(Path("out/corpus.json").read_bytes())
    assert (about["name"], about["sources"][0]["name"]) == ("病房", "terms/药品.txt")
    assert "patient 患者甲" in Path("out/unlabelled.jsonl").read_text("utf-8")
    assert "Wrote 结果.bio" in cli("cner", "convert", gbk("data/病房/训练"), gbk("结果.bio"))
    cli("cner", "evaluate", "blank:zh", gbk("data/病房/测试"), "--html", "a.html", "--by-type")
    assert "on 测试" in Path("a.html").read_text("utf-8")

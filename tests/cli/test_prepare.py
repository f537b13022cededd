import hashlib
import json
import random
import shutil
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import openpyxl
import pyarrow
import pytest
from pyarrow import parquet
from spacy.cli import app
from spacy.tokens import DocBin
from spacy.vocab import Vocab
from typer.testing import CliRunner

import spacy_cner.cli  # noqa: F401
from spacy_cner.corpus import Entity, Record, catalogue, downloads, preparing, read_corpus
from spacy_cner.corpus.docbin import read_docbin, write_docbin
from spacy_cner.corpus.prepared import read_prepared_notes, read_prepared_terms
from spacy_cner.errors import CnerError

WORDS = "医院\t90\n胃炎\t12\n"
FILES = ["corpus.json", "dev.spacy", "terms.tsv", "test.spacy", "train.spacy", "unlabelled.jsonl"]


@pytest.fixture(autouse=True)
def mirror(monkeypatch):
    """Every download goes to this server, which holds `files` and notes what is `asked`."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.asked.append(self.path[1:])
            body = server.files.get(self.path[1:])
            self.send_response(404 if body is None else 200)
            self.end_headers()
            self.wfile.write(body or b"")

        def log_message(self, *args):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.asked = {}, []
        monkeypatch.setenv("SPACY_CNER_MIRROR", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(f"data/{downloads.THUOCL.place}", WORDS)


def write(name, text, encoding="utf-8"):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(text.encode(encoding))


def note(number, size=20):
    return "胃炎" + "".join(random.Random(number).choices("患者无发热咳嗽头晕恶心乏力", k=size - 2))


def lines(rows):
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)


def doccano(texts, label="DISEASE"):
    return lines({"text": text, "label": [[0, 2, label]]} for text in texts)


def bio(text):
    tags = ["B-DISEASE", "I-DISEASE"] + ["O"] * len(text)
    return "".join(f"{char}\t{tag}\n" for char, tag in zip(text, tags, strict=False)) + "\n"


def prepare(corpus="mine", *options, data="data", out="out", code=0):
    result = CliRunner().invoke(
        app, ["cner", "prepare", corpus, data, out, *options], catch_exceptions=False
    )
    assert result.exit_code == code, result.output
    return result.output


def texts(split):
    return [record.text for record in read_docbin(Path(f"out/{split}.spacy"))]


def unlabelled():
    return dict(read_prepared_notes(Path("out")))


def about():
    return json.loads(Path("out/corpus.json").read_bytes())


def contents(folder="out"):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


@pytest.fixture
def mine():
    write("data/mine/train.jsonl", doccano(map(note, range(20))))


def test_missing_splits_are_cut_by_patient_and_the_same_anywhere():
    rows = (
        {"text": note(n), "label": [[0, 2, "DISEASE"]], "meta": {"Patient ID": n % 20}}
        for n in range(60)
    )
    write("data/mine/导出 1.jsonl", lines(rows))
    prepare()
    splits = [read_docbin(Path(f"out/{name}.spacy")) for name in ("train", "dev", "test")]
    groups = [{record.group for record in records} for records in splits]
    assert list(map(len, splits)) == [54, 3, 3]
    assert list(map(len, groups)) == [18, 1, 1] and len(set.union(*groups)) == 20
    assert about()["splits"]["dev"] == {
        "records": 3, "groups": 1, "characters": 60, "entities": 3, "labels": {"DISEASE": 3},
    }  # fmt: skip
    shutil.copytree("data", "elsewhere/data")
    prepare(data=str(Path("elsewhere/data").resolve()), out="again")
    assert sorted(contents()) == FILES and contents() == contents("again")


def split_by_text():
    return {text: split for split in ("train", "dev", "test") for text in texts(split)}


LAYOUTS = {
    "notes.jsonl": doccano,
    "notes.bio": lambda notes: "".join(f"-DOCSTART-\tO\n\n{bio(text)}" for text in notes),
    "sentences.bio": lambda notes: "".join(map(bio, notes)),
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_a_split_stays_when_its_file_is_renamed_and_the_corpus_grows(name):
    notes = [note(n, 90) for n in range(600)]
    write(f"data/mine/{name}", LAYOUTS[name](notes[:400]))
    prepare()
    before = split_by_text()
    shutil.rmtree("data/mine")
    write(f"data/mine/2027/全部 {name}", LAYOUTS[name](notes[:500]))
    write(f"data/mine/1-{name}", LAYOUTS[name](notes[500:]))
    prepare()
    after = split_by_text()
    assert len(after) == 600 and before.items() <= after.items()
    assert 20 <= len(texts("test")) <= 120 and 20 <= len(texts("dev")) <= 120


def test_a_small_corpus_never_moves_a_training_note_into_a_held_out_set():
    trained = set()
    for size in range(3, 16):
        write("data/mine/notes.jsonl", doccano(map(note, reversed(range(size)))))
        prepare()
        assert trained.isdisjoint(texts("dev") + texts("test"))
        trained.update(texts("train"))


def test_an_earlier_test_set_is_kept_by_copying_it_into_the_corpus():
    write("data/mine/train/notes.jsonl", doccano(map(note, range(30))))
    write("earlier.jsonl", doccano(map(note, range(4))))
    write_docbin(read_corpus(Path("earlier.jsonl"))[0], Path("data/mine/test.spacy"))
    prepare()
    assert texts("test") == list(map(note, range(4)))
    assert sorted(texts("train") + texts("dev")) == sorted(map(note, range(4, 30)))


def test_notes_that_give_one_record_number_share_a_split():
    notes = [f"{note(n)}住院号：{20300 + n % 12}。" for n in range(48)]
    write("data/mine/notes.jsonl", doccano(notes))
    prepare()
    assert len({(text[-6:], split) for text, split in split_by_text().items()}) == 12


def test_span_groups_and_categories_reach_the_prepared_corpus():
    records = [
        Record(
            str(n),
            note(n),
            entities=(Entity(0, 2, "DISEASE", kb_id="K29.7"),),
            spans={"sc": (Entity(0, 4, "FINDING"),)},
            cats={"first visit": float(n % 2)},
        )
        for n in range(10)
    ]
    write_docbin(records, Path("data/mine/all.spacy"))
    prepare()
    found = [r for split in ("train", "dev", "test") for r in read_docbin(f"out/{split}.spacy")]
    assert sorted(found, key=lambda record: record.id) == records


def test_names_choose_the_splits_and_other_files_are_reported():
    for number, name in enumerate(
        ["Training/latest.bio", "x/ner.validate", "测试集.txt", "latest.bio"]
    ):
        write(f"data/mine/{name}", bio(note(number)), "gbk")
    output = prepare()
    assert [texts(split) for split in ("train", "dev", "test")] == [[note(n)] for n in range(3)]
    assert "Files not read, as 'latest.bio'" in output


def test_a_corpus_of_one_group_is_split_by_record():
    write("data/mine/all.bio", "".join(bio(note(n)) for n in range(10)))
    assert "Too few groups" in prepare()
    assert [len(texts(split)) for split in ("train", "dev", "test")] == [7, 1, 2]


def test_the_sample_needs_no_data_and_no_network(mirror):
    notes = (f"-DOCSTART-\tO\n\n{bio(note(n))}{bio(note(n + 50))}" for n in range(10))
    write("assets/sample/train/notes.bio", "".join(notes))
    write("assets/sample/terms/terms.tsv", "顺铂\tDRUG\n")
    prepare("sample", data="absent")
    assert mirror.asked == [] and not Path("absent").exists()
    assert about()["synthetic"] and about()["splits"]["test"]["records"] == 2
    assert contents()["terms.tsv"].decode() == "顺铂\tDRUG\n"
    assert contents()["unlabelled.jsonl"] == b""


def test_ccks2019_keeps_every_tenth_record_for_dev_and_alone_gets_the_shared_notes(mine):
    entities = [{"start_pos": 0, "end_pos": 2, "label_type": "疾病和诊断"}]
    parts = {
        "training_part1.txt": range(8),
        "training_part2.txt": range(8, 25),
        "test_set_with_answer.json": [99],
    }
    for name, numbers in parts.items():
        rows = ({"originalText": note(n), "entities": entities} for n in numbers)
        write(f"data/ccks2019/subtask1_{name}", lines(rows))
    write("data/ccks2019/subtask2_training_part1.xlsx", "\0")
    write("data/unlabelled/notes.txt", "头痛三天\n腹痛两天\n头痛三天\n")
    prepare("ccks2019")
    assert (texts("dev"), texts("test"), len(texts("train"))) == (
        [note(9), note(19)],
        [note(99)],
        23,
    )
    assert about()["terms"] == "For the CCKS evaluation only" and not about()["synthetic"]
    assert list(unlabelled()) == ["头痛三天", "腹痛两天"] and len(set(unlabelled().values())) == 2
    prepare("mine")
    assert unlabelled() == {}
    Path("data/ccks2019/subtask1_training_part2.txt").unlink()
    assert "missing or incomplete" in prepare("ccks2019", code=1)


def test_ccks2017_keeps_patients_ending_in_0_for_dev():
    for patient in (1, 10, 101):
        for number, kind in enumerate(("一般项目", "出院情况")):
            path = f"data/ccks2017/train/{kind}/{kind}-{patient}.txt"
            write(path, "胃炎\t0\t1\t疾病和诊断\r\n")
            write(f"{path}original.txt", note(patient + number))
    write("data/ccks2017/test/一般项目/一般项目-310.txtoriginal.txt", note(310))
    assert "final_gold_truth.csv" in prepare("ccks2017", code=1)
    write("data/ccks2017/test/final_gold_truth.csv", "310,一般项目,胃炎 0 1 疾病和诊断;\r\n")
    prepare("ccks2017")
    assert (texts("dev"), texts("test"), len(texts("train"))) == (
        [note(10), note(11)],
        [note(310)],
        4,
    )


def test_cmeee_is_tested_on_its_dev_file_and_holds_out_long_runs():
    def rows(numbers):
        return "".join(f"{note(n)}|||0 1 dis|||0 0 bod|||\n" for n in numbers)

    count = 150_000 // len(note(0))
    write("data/cmeee/train_data.txt", rows(range(count)) + "胃炎|||1 0 dis|||\n")
    write("data/cmeee/val_data.txt", rows([-1]))
    write("data/cmeee/test1.txt", "胃炎\n")
    write("data/unlabelled/notes.txt", "头痛三天\n")
    output = prepare("cmeee")
    assert f"train_data.txt, line {count + 1}" in output and "not learned" not in output
    assert texts("test") == [note(-1)] and unlabelled() == {}
    dev = about()["splits"]["dev"]
    assert dev["characters"] > 2_500 * dev["groups"] and dev["labels"]["bod"] == dev["records"]
    [doc] = DocBin().from_disk("out/test.spacy").get_docs(Vocab())
    assert [span.label_ for span in doc.spans["cner"]] == ["dis", "bod"] and len(doc.ents) == 1
    write("data/cmeee/CMeEE-V2_train.json", "[]")
    assert "keep one train file" in prepare("cmeee", code=1)


@pytest.mark.parametrize(
    ("corpus", "words"),
    [
        ("cmeee", ["CBLUE", str(Path("data/cmeee/CMeEE_dev.json"))]),
        ("ccks2019", ["Yidu Cloud", str(Path("data/ccks2019/subtask1_training_part1.txt"))]),
        ("ccks2017", ["CCKS", str(Path("data/ccks2017/test/final_gold_truth.csv"))]),
        ("ccks2091", [str(Path("data/ccks2091")), "sample, ccks2017, ccks2019, cmedqaner"]),
    ],
)
def test_a_missing_corpus_says_which_files_go_where(corpus, words, mirror):
    output = prepare(corpus, code=1)
    assert [word for word in words if word not in output] == []
    assert mirror.asked == [] and not Path("out").exists()


def serve(mirror, monkeypatch, module, name, text):
    file = getattr(downloads, name)._replace(sha256=hashlib.sha256(text.encode()).hexdigest())
    monkeypatch.setattr(module, name, file)
    mirror.files[file.address] = text.encode()


def test_open_files_are_downloaded_once(mirror, monkeypatch):
    def rows(numbers):
        for n in numbers:
            mention = {"mention": "胃炎", "type": "disease", "offset": "1" if n == 3 else "0"}
            yield {"text": note(n), "mention_data": [mention]}

    serve(mirror, monkeypatch, catalogue, "CMEDQANER_TRAIN", lines(rows(range(11))))
    serve(mirror, monkeypatch, catalogue, "CMEDQANER_DEV", lines(rows([50])))
    serve(mirror, monkeypatch, preparing, "THUOCL", WORDS)
    output = prepare("cmedqaner", data="fresh")
    assert "Invalid records skipped: 1" in output and "train.json, line 4" in output
    assert (len(texts("train")), len(texts("dev")), texts("test")) == (9, 1, [note(50)])
    assert "THUNLP" in about()["sources"][0]["licence"]
    first = contents()
    prepare("cmedqaner", data="fresh")
    assert len(mirror.asked) == 3 and contents() == first


@pytest.mark.parametrize(
    ("body", "cause"), [(None, "could not be downloaded"), (b"x", "wrong SHA-256")]
)
def test_a_failed_download_stops_and_says_how_to_go_on(body, cause, mine, mirror):
    place = Path("data", downloads.THUOCL.place)
    place.unlink()
    mirror.files[downloads.THUOCL.address] = body
    output = prepare(code=1)
    assert cause in output and str(place) in output and downloads.THUOCL.address in output
    assert list(place.parent.iterdir()) == [] and not Path("out").exists()
    prepare("mine", "--no-thuocl")
    place.touch()
    prepare()
    assert len(mirror.asked) == 1 and about()["sources"] == [] and contents()["terms.tsv"] == b""


def test_the_label_map_renames_entities_and_terms():
    write("data/mine/train.jsonl", doccano(map(note, range(20)), "dis"))
    write("data/mine/label-map.txt", "# ours\r\ndis = DISEASE\r\n", "utf-8-sig")
    write(
        "data/mine/terms/我的 词表.csv",
        '名称,类别\n胃炎,dis\n肺癌,疾病和诊断\n"""三高""",\n',
        "gbk",
    )
    prepare()
    assert about()["splits"]["train"]["labels"] == {"DISEASE": 16}
    assert contents()["terms.tsv"].decode() == '胃炎\tDISEASE\n肺癌\tDISEASE\n"三高"\t\n医院\t\n'
    assert read_prepared_terms(Path("out"))[2] == ('"三高"', "")


def test_terms_come_back_as_prepare_wrote_them(mine):
    terms = [(term, "肿瘤标志物") for term in ("CA125", "CA199", "CA153")]
    write("data/mine/terms/a.tsv", "".join(f"{a}\t{b}\n" for a, b in [("term", "label"), *terms]))
    prepare("mine", "--no-thuocl")
    assert read_prepared_terms(Path("out")) == terms
    write("out/terms.tsv", "胃炎\t\n胃\tA\tB\n")
    write("out/unlabelled.jsonl", '{"text": "胃炎"}')
    for read, place in ((read_prepared_terms, "tsv, line 2"), (read_prepared_notes, "l, line 1")):
        with pytest.raises(CnerError, match=place):
            read(Path("out"))


def test_unlabelled_notes_are_grouped_by_patient(mine):
    write("data/mine/unlabelled/p1/入院.txt", "甲一\r\n甲二", "utf-16")
    write(
        "data/mine/unlabelled/more.jsonl",
        lines([{"text": "甲三", "patient": "p1"}, {"text": "乙"}, {"text": "丙"}]),
    )
    write("data/mine/unlabelled/export.csv", '导出\n住院号;内容\np1;"甲四\n续"\n\n7;丁\n', "gbk")
    write("data/mine/unlabelled/one note.txt", "戊一\n戊二\n")
    write("data/mine/unlabelled/many notes.txt", "\n".join(note(n, 500) for n in range(100, 160)))
    prepare()
    groups = {}
    for text, group in unlabelled().items():
        groups.setdefault(group, set()).add(text)
    assert groups.pop("patient p1") == {"甲一", "甲二", "甲三", "甲四\n续"}
    assert sorted(map(len, groups.values())) == [1, 1, 1, 2, 20, 20, 20]


def test_unlabelled_notes_come_in_every_format_that_annotate_reads(mine):
    def rows(text):
        return [{"Patient ID": 7, "正文": f"{text}一"}, {"Patient ID": 8, "正文": f"{text}二"}]

    folder = Path("data/mine/unlabelled")
    write(folder / "a.json", json.dumps(rows("甲"), indent=1))
    write(folder / "b.tsv", "Patient ID\t正文\n7\t乙一\n8\t乙二\n", "gbk")
    cells = "<tr><td>Patient ID<td>正文<tr><td>7<td>丙一<tr><td>8<td>丙二"
    write(folder / "c.xls", f"<table>{cells}</table>")
    book = openpyxl.Workbook()
    for row in [rows("")[0].keys(), *(row.values() for row in rows("丁"))]:
        book.active.append(list(row))
    book.copy_worksheet(book.active).sheet_state = "hidden"
    book.save(folder / "d.xlsx")
    (folder / "e.parquet").mkdir()
    parquet.write_table(pyarrow.Table.from_pylist(rows("戊")), folder / "e.parquet/part-0.parquet")
    nested = ({"originalText": row["正文"], "meta": row} for row in rows("己"))
    write(folder / "f.txt", lines(nested))
    write(folder / "empty.csv", "正文\n")
    assert "hidden" in prepare()
    assert unlabelled() == {
        row["正文"]: f"patient {row['Patient ID']}" for text in "甲乙丙丁戊己" for row in rows(text)
    }


def test_files_that_give_one_record_number_are_one_group(mine):
    for n in range(5):
        write(f"data/mine/unlabelled/{n}.txt", f"住院号：\n0020311\n{note(100 + n)}")
    write(
        "data/mine/unlabelled/long.txt", "\n".join(["住院号:20311", *map(note, range(200, 2000))])
    )
    write("data/mine/unlabelled/masked.txt", "住院号：000000")
    prepare()
    assert sorted(group[:7] for group in set(unlabelled().values()))[1:] == ["patient"]


def test_copies_of_held_out_records_reach_neither_training_nor_pretraining():
    short, long, dev = note(100) + "CT", note(101, 150), note(102)
    sentences, lined = (
        [note(n, 45) for n in range(103, 107)],
        [note(n, 45) for n in range(107, 111)],
    )
    held = [short, long, "".join(lined)]
    write("data/mine/test/a.jsonl", doccano(held))
    write("data/mine/test/b.bio", "".join(map(bio, sentences)))
    write("data/mine/test/c.jsonl", lines([{"text": "好转", "label": [], "patient": 5}]))
    write("data/mine/dev.jsonl", doccano([dev, short]))
    stock = short + note(1)
    write(
        "data/mine/train.jsonl",
        doccano([note(0), note(100) + " ｃｔ", dev, long + "。", long[:120], stock]),
    )
    write(
        "data/mine/unlabelled/a.txt",
        "\n".join([note(2), short, f"入院：{long}", "".join(sentences)]),
    )
    write("data/mine/unlabelled/b.txt", "\n".join(lined))
    write("data/mine/unlabelled/5/a.txt", note(3))
    output = prepare()
    assert texts("test") == [*held, *sentences, "好转"] and texts("dev") == [dev]
    assert texts("train") == [note(0), stock] and list(unlabelled()) == [note(2)]
    assert about()["removed"] == {"train": 4, "dev": 1, "unlabelled": 8}
    assert "removed from train: 4 (train.jsonl:2" in output


def test_checks_give_positions_and_no_text():
    write("data/mine/train.jsonl", doccano(map(note, range(50))) + doccano([note(0)], "SYMPTOM"))
    write("data/mine/dev.jsonl", doccano([note(60)]))
    write("data/mine/test.jsonl", doccano([note(61)], "DRUG"))
    output = prepare()
    assert "in test but not in training, never to be found: DRUG" in output
    assert "under 50 training entities: SYMPTOM (1)\n" in output
    assert "DISEASE at train.jsonl:1 (0, 2) but SYMPTOM at train.jsonl:51 (0, 2)" in output
    assert "repeat another, all kept: 1, of which 1 labelled differently" in output
    assert "胃炎" not in output


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("test.jsonl", lines([{"text": "胃炎", "label": []}]), "test set has no entities"),
        ("test.jsonl", doccano(map(note, range(20))), "train set has no entities"),
        ("train_test.jsonl", doccano([note(70)]), "names both train and test"),
        ("dev.bio", "胃 B-A\n炎 ?\n", "dev.bio, line 2"),
        ("unlabelled/a.jsonl", lines([{"body": "胃炎"}]), "no column is headed text"),
        ("unlabelled/a.jsonl", lines([{"text": "胃"}, {"id": 2}]), "a.jsonl, line 2: the text is"),
        ("unlabelled/a.csv", "id,body\n1,胃炎\n", "no column is headed text"),
        ("label-map.txt", "DISEASE\n", "label-map.txt, line 1"),
    ],
    ids=range(8),
)
def test_bad_data_leaves_the_earlier_output(name, text, message, mine):
    prepare()
    before = contents()
    write(f"data/mine/{name}", text)
    assert message in prepare(code=1)
    assert contents() == before and sorted(path.name for path in Path().iterdir()) == [
        "data",
        "out",
    ]


def test_output_that_cannot_all_be_replaced_is_put_back(mine):
    prepare()
    Path("out/unlabelled.jsonl").unlink()
    before = contents()
    Path("out/unlabelled.jsonl").mkdir()
    write("data/mine/train.jsonl", doccano(map(note, range(30))))
    prepare(code=1)
    Path("out/unlabelled.jsonl").rmdir()
    assert contents() == before


def test_it_writes_over_nothing_of_the_users(mine):
    assert "inside the corpus" in prepare(out="data/mine/out", code=1)
    write("out/train.spacy", "mine")
    assert "from elsewhere" in prepare(code=1)
    Path("out/train.spacy").rename("out/other.spacy")
    prepare()
    assert contents()["other.spacy"] == b"mine"

"""One small corpus in every format, saved in the ways that people save it."""

import json
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spacy_cner.corpus import Entity, read_corpus
from spacy_cner.errors import CnerError

TEXT = "患者胃痛，查CA 125，予阿司匹林。"
ENTITIES = [(2, 3, "ANATOMY"), (6, 12, "LAB"), (14, 18, "DRUG")]
CHINESE = {"ANATOMY": "解剖部位", "LAB": "实验室检验", "DRUG": "药物"}
MARKS = [(start, end, label, TEXT[start:end]) for start, end, label in ENTITIES]


def dumps(value, **options):
    return json.dumps(value, ensure_ascii=False, **options) + "\n"


def tagged(line, roles="BIIB", form="{role}-{label}"):
    tags = ["O"] * len(TEXT)
    for start, end, label in ENTITIES:
        size = end - start
        word = roles[3] if size == 1 else roles[0] + roles[1] * (size - 2) + roles[2]
        tags[start:end] = [form.format(role=role, label=label) for role in word]
    rows = enumerate(zip(TEXT, tags, strict=True), 1)
    return "".join(line.format(char=char, tag=tag, n=n) + "\n" for n, (char, tag) in rows)


def ccks_lines(overhang):
    return "".join(f"{m}\t{s}\t{e - overhang}\t{CHINESE[k]}\n" for s, e, k, m in MARKS)


def cmeee(overhang):
    marks = [
        {"start_idx": s, "end_idx": e - overhang, "type": k, "entity": m} for s, e, k, m in MARKS
    ]
    return dumps([{"text": TEXT, "entities": marks}], indent=2)


VALUES = [{"start": s, "end": e, "text": m, "labels": [k]} for s, e, k, m in MARKS]
RESULT = [{"from_name": "label", "to_name": "text", "type": "labels", "value": v} for v in VALUES]
CORPORA = {
    "bio": {"a.txt": tagged("{char}\t{tag}")},
    "bio with spaces": {"a.txt": tagged("{char} {tag}", form="{role}_{label}")},
    "bio with suffixes": {"a.txt": tagged("{char}\t{tag}", form="{label}-{role}")},
    "bio in lower case": {
        "a.txt": tagged("{char}\t{tag}").lower().replace("c\tb", "C\tb").replace("\na\t", "\nA\t")
    },
    "bio in three columns": {"a.txt": tagged("{char} NN {tag}")},
    "bio in numbered rows": {"a.txt": tagged("{n}\t{char}\t{tag}")},
    "bio with an id first": {"a.txt": tagged("s1\t{char}\t{tag}")},
    "bio with a name first": {"a.txt": tagged("入院记录\t{char}\t{tag}")},
    "bio with two ids first": {"a.csv": tagged("病历7,{n},{char},{tag}")},
    "bio with numbers and spaces": {"a.txt": tagged("{n} {char} {tag}")},
    "bio with positions": {"a.txt": tagged("{char}0\t{tag}")},
    "bio as a spreadsheet": {"a.csv": "标注数据,\n字符,标签\n" + tagged("{char},{tag}") + ",\n"},
    "bio as typed": {"a.csv": tagged("{char}, {tag}")},
    "bio with the tag first": {"a.csv": "标签;字符\n" + tagged("{tag};{char}")},
    "bio with more columns": {"a.csv": tagged("{char},{tag},已核对,")},
    "bio with a note mark": {"a.conll": "-DOCSTART- -X- O\n\n" + tagged("{char} -X- _ {tag}")},
    "bioes": {"a.txt": tagged("{char}\t{tag}", "BIES")},
    "bmes": {"a.txt": tagged("{char} {tag}", "BMES")},
    "biluo": {"a.txt": tagged("{char}\t{tag}", "BILU")},
    "ccks2017": {"病史-1.txt": ccks_lines(1), "病史-1.txtoriginal.txt": TEXT},
    "ccks2018": {"病史-1.txt": ccks_lines(0), "病史-1.txtoriginal.txt": TEXT},
    "ccks2017 answers": {
        "gold.csv": '301,病史,"' + ccks_lines(1).replace("\t", " ").replace("\n", ";") + '"\n',
        "病史/病史-301.txtoriginal.txt": TEXT,
    },
    "ccks2019": {
        "a.txt": dumps(
            {
                "originalText": TEXT,
                "entities": [
                    {"start_pos": s, "end_pos": e, "label_type": CHINESE[k]} for s, e, k in ENTITIES
                ],
            }
        )
    },
    "cmeee": {"a.json": cmeee(1)},
    "cmeee v2": {"a.json": cmeee(0)},
    "chip2020": {
        "a.txt": TEXT + "|||" + "".join(f"{s}    {e - 1}    {k}|||" for s, e, k in ENTITIES) + "\n"
    },
    "chineseblue": {
        "a.json": dumps(
            {
                "text": TEXT,
                "mention_data": [
                    {"mention": m.lower(), "type": k, "offset": str(s)} for s, _, k, m in MARKS
                ],
            }
        )
    },
    "brat": {"a.txt": TEXT, "a.ann": "".join(f"T{s}\t{k} {s} {e}\t{m}\n" for s, e, k, m in MARKS)},
    "doccano": {"a.jsonl": dumps({"id": 1, "text": TEXT, "label": ENTITIES, "Comments": []})},
    "doccano with data": {"a.jsonl": dumps({"id": 1, "data": TEXT, "label": ENTITIES})},
    "doccano with relations": {
        "a.jsonl": dumps(
            {
                "text": TEXT,
                "entities": [
                    {"id": s, "label": k, "start_offset": s, "end_offset": e}
                    for s, e, k in ENTITIES
                ],
                "relations": [],
            }
        )
    },
    "label studio": {
        "a.json": dumps([{"id": 1, "data": {"text": TEXT}, "annotations": [{"result": RESULT}]}])
    },
    "label studio min": {
        "a.json": dumps([{"text": TEXT, "id": 1, "label": VALUES, "annotation_id": 4}], indent=1)
    },
    "prodigy": {
        "a.jsonl": dumps(
            {
                "text": TEXT,
                "spans": [{"start": s, "end": e, "label": k} for s, e, k in ENTITIES],
                "answer": "accept",
            }
        )
    },
}
SAVES = {
    "clean": lambda text: text.encode(),
    "gbk": lambda text: text.encode("gbk"),
    "utf-16": lambda text: text.encode("utf-16"),
    "notepad": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "trailing spaces": lambda text: text.replace("\n", "  \n").encode(),
    "no last line end": lambda text: text.removesuffix("\n").encode(),
    "blank lines": lambda text: (f"\n \n{text}\n\n" if text != TEXT else f"{text}\n\n").encode(),
}


def save(folder, files, encode=str.encode):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(encode(text))
    return folder


def found(records):
    return [
        [(record.text[e.start : e.end], e.label) for e in record.entities] for record in records
    ]


@pytest.mark.parametrize("name", CORPORA)
def test_every_way_of_saving_gives_the_same_entities(name, tmp_path):
    for way, encode in SAVES.items():
        [record], _ = read_corpus(save(tmp_path / f"我的 语料 {way}", CORPORA[name], encode))
        assert (record.text.rstrip(), [e[:3] for e in record.entities]) == (TEXT, ENTITIES), way


JUNK = [
    *(bytes([byte]) for byte in b'\0\t\n\r "-,;:|[]{}09\\\xff'),
    b"null",
    b"1e999",
    b"\\ud800",
    b"[]",
    b"{}",
]


@settings(derandomize=True, deadline=None, max_examples=600, database=None)
@given(st.data())
def test_damaged_files_give_our_error_or_valid_records(tmp_path_factory, data):
    name = data.draw(st.sampled_from(list(CORPORA)))
    folder = save(tmp_path_factory.getbasetemp() / f"damaged {name}", CORPORA[name])
    path = folder / data.draw(st.sampled_from(list(CORPORA[name])))
    content = path.read_bytes()
    start = data.draw(st.integers(0, len(content)))
    end = start + data.draw(st.sampled_from([0, 1, 3, 12, 1000]))
    path.write_bytes(content[:start] + data.draw(st.sampled_from([b"", *JUNK])) + content[end:])
    try:
        records, _ = read_corpus(folder, skip_invalid=data.draw(st.booleans()))
    except CnerError as error:
        assert str(folder) in str(error) and "阿司匹林" not in str(error)
    else:
        assert all(0 <= e.start < e.end <= len(r.text) for r in records for e in r.entities)


def with_each_value_replaced(value, other):
    yield other
    keys = (
        value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    )
    for key in keys:
        for changed in with_each_value_replaced(value[key], other):
            copy = value.copy()
            copy[key] = changed
            yield copy


@pytest.mark.parametrize(
    "name",
    [
        n
        for n, files in CORPORA.items()
        if files.get("a.json") or files.get("a.jsonl") or n == "ccks2019"
    ],
)
def test_json_values_of_the_wrong_type_give_our_error_or_valid_records(name, tmp_path):
    [text] = CORPORA[name].values()
    for other in (None, -1, 2.5, "", [[]], {}):
        for value in with_each_value_replaced(json.loads(text), other):
            try:
                records, _ = read_corpus(save(tmp_path, {"a.json": dumps(value)}))
            except CnerError as error:
                assert str(tmp_path) in str(error)
            else:
                assert all(0 <= e.start < e.end <= len(r.text) for r in records for e in r.entities)


def stomach(end, number=1):
    return {
        f"a-{number}.txt": f"胃\t2\t{end}\t身体部位\n",
        f"a-{number}.txtoriginal.txt": "患者胃痛",
    }


def test_the_mention_settles_each_files_ends(tmp_path):
    records, _ = read_corpus(save(tmp_path, stomach(2) | stomach(3, 2)))
    assert found(records) == [[("胃", "ANATOMY")]] * 2
    assert [record.group for record in records] == ["patient 1", "patient 2"]


def test_an_offset_that_fits_neither_reading_stops_or_is_listed(tmp_path):
    save(tmp_path, stomach(2) | stomach(4, 2))
    with pytest.raises(CnerError, match=r"a-2\.txt, line 1: entity 1 \(2, 4\)"):
        read_corpus(tmp_path)
    records, tally = read_corpus(tmp_path, skip_invalid=True)
    assert [record.id for record in records] == ["a-1.txt"]
    assert len(tally.skipped) == 1 and "a-2.txt, line 1" in tally.skipped[0]


def test_entities_without_a_mention_follow_their_files_others(tmp_path):
    marks = [
        {"start_idx": 0, "end_idx": 1, "type": "bod", "entity": "胃"},
        {"start_idx": 2, "end_idx": 3, "type": "bod"},
    ]
    records, _ = read_corpus(
        save(tmp_path, {"a.json": dumps([{"text": "胃和肝痛", "entities": marks}])})
    )
    assert found(records) == [[("胃", "bod"), ("肝", "bod")]]


def test_a_note_with_no_entities_is_kept_and_one_with_no_answers_is_an_error(tmp_path):
    save(tmp_path, {"a-1.txt": "", "a-1.txtoriginal.txt": "一般情况可"})
    assert found(read_corpus(tmp_path)[0]) == [[]]
    save(tmp_path, {"a-2.txtoriginal.txt": "患者胃痛"})
    with pytest.raises(CnerError, match=r"a-2\.txtoriginal\.txt: no file gives"):
        read_corpus(tmp_path)


def test_ccks_answers_may_hold_quotes_commas_and_semicolons(tmp_path):
    files = {"gold.csv": '7,经过,"抗炎,""补液;止咳 1 9 治疗;"\n8,经过,\n'}
    files |= {"经过-7.txtoriginal.txt": '予抗炎,"补液;止咳', "经过-8.txtoriginal.txt": "好转"}
    assert found(read_corpus(save(tmp_path, files))[0]) == [[('抗炎,"补液;止咳', "TREATMENT")], []]


@pytest.mark.parametrize("way", ["clean", "notepad", "trailing spaces"])
def test_brat_fragments_across_lines(way, tmp_path):
    annotations = (
        "T1\tSymptom 1 2;3 5\t低 血糖\nT2\tSite 6 7;9 10\t左 肺\nT3\tSite 8 10\t右肺\n"
        "R1\tAt Arg1:T1 Arg2:T2\n#1\tAnnotatorNotes T1\tx\n"
    )
    save(tmp_path, {"a.txt": "有低\n血糖，左、右肺清", "a.ann": annotations}, SAVES[way])
    [record], tally = read_corpus(tmp_path / "a.txt")
    assert record.entities == (
        Entity(1, 5, "Symptom", fragments=((1, 2), (3, 5))),
        Entity(6, 10, "Site", fragments=((6, 7), (9, 10))),
        Entity(8, 10, "Site"),
    )
    assert [record.text[e.start : e.end] for e in record.flat] == ["低\n血糖", "右肺"]
    assert tally.remarks["brat relations, events and comments left out"] == 2


def test_brat_offsets_that_count_a_byte_order_mark(tmp_path):
    save(tmp_path, {"a.txt": "\ufeff患者胃痛", "a.ann": "T1\tSite 3 4\t胃\n"})
    assert found(read_corpus(tmp_path)[0]) == [[("胃", "Site")]]


def test_an_inside_tag_with_no_beginning_starts_an_entity_and_is_counted(tmp_path):
    records, tally = read_corpus(save(tmp_path, {"a": "见 O\n左 I-A\n肺 I-A\n癌 I-D\n\n肝 I-D\n"}))
    assert found(records) == [[("左肺", "A"), ("癌", "D")], [("肝", "D")]]
    assert tally.remarks["Entities that begin with an inside or end tag"] == 3


def test_bio_tokens_may_be_words_digits_hashes_and_stripped_spaces(tmp_path):
    text = "# id = 1\n# O\nCA B-LAB\nI-LAB\n125 I-LAB\n\u3000 O\n  升高 O\n"
    [record], _ = read_corpus(save(tmp_path, {"a": text}))
    assert (record.text, found([record])) == ("#CA 125\u3000升高", [[("CA 125", "LAB")]])


@pytest.mark.parametrize("line", ["痛", "痛 X-A", "痛 B-", "痛 O 头 O"])
def test_a_bad_bio_line_is_named_and_only_its_sentence_is_skipped(line, tmp_path):
    save(tmp_path, {"a.bio": f"肝 B-A\n\n胃 B-A\n{line}\n。 O\n\n肺 B-A\n"})
    with pytest.raises(CnerError, match=r"a\.bio, line 4: not a token and a tag"):
        read_corpus(tmp_path)
    assert [r.text for r in read_corpus(tmp_path, skip_invalid=True)[0]] == ["肝", "肺"]


def test_bio_groups_are_notes_or_else_runs(tmp_path):
    sentences = [f"胃 B-A\n{chr(0x4E00 + n)} O\n" + "痛 O\n" * 97 + "。 O\n" for n in range(200)]

    def groups(text):
        records, _ = read_corpus(save(tmp_path, {"a.bio": text}))
        assert sum(len(record.entities) for record in records) == text.count("B-A")
        return list(Counter(record.group for record in records).values())

    a, b, c, *_ = sentences
    assert groups(f"-DOCSTART- O\n\n{a}\n{b}\n-DOCSTART- O\n{c}") == [2, 1]
    runs = groups("\n".join(sentences))
    assert 14 <= len(runs) <= 28 and min(runs[:-1]) >= 5
    assert groups("-DOCSTART- -X- O\n" + "\n".join(sentences)) == runs
    assert len(groups("".join(sentences))) >= 10


def test_brat_attributes_and_normalisations(tmp_path):
    annotations = (
        "A1\tNegated T2\nT1\tDisease 0 2\t胃癌\nT2\tSymptom 4 6\t发热\n"
        "A2\tassertion T1 history\nA3\tSure E1\n"
        "N1\tReference T1 ICD10:C16.9\t胃恶性肿瘤\nN2\tReference T1 MeSH:D013274\tx\n"
    )
    [record], tally = read_corpus(save(tmp_path, {"a.txt": "胃癌，无发热", "a.ann": annotations}))
    assert record.entities == (
        Entity(0, 2, "Disease", kb_id="C16.9", attributes=(("assertion", "history"),)),
        Entity(4, 6, "Symptom", attributes=(("Negated", True),)),
    )
    assert list(tally.remarks.values()) == [1, 1]


def test_label_studio_takes_one_finished_annotation_of_each_task(tmp_path):
    def task(*annotations):
        return {"data": {"text": TEXT, "patient_id": 7}, "annotations": annotations}

    tasks = [
        task({"result": RESULT[:1], "ground_truth": True}, {"result": RESULT}),
        task(
            {"result": RESULT, "updated_at": "2024-01"},
            {"result": RESULT[2:], "updated_at": "2024-02"},
        ),
        task({"result": [], "was_cancelled": True}),
        task() | {"predictions": [{"result": RESULT}]},
    ]
    records, tally = read_corpus(save(tmp_path, {"a.json": dumps(tasks)}))
    assert found(records) == [[("胃", "ANATOMY")], [("阿司匹林", "DRUG")]]
    assert {record.group for record in records} == {"patient 7"}
    assert list(tally.remarks.values()) == [2, 2]


def test_prodigy_keeps_only_accepted_and_complete_tasks(tmp_path):
    task = {"text": "胃痛", "spans": [{"start": 0, "end": 1, "label": "A"}]}
    tasks = [task | {"answer": answer} for answer in ("Accept ", "reject", "ignore")]
    tasks += [{"text": "好转", "answer": "accept"}, task | {"answer": "accept", "_view_id": "ner"}]
    records, tally = read_corpus(
        save(tmp_path, {"a": "".join(map(dumps, tasks))}), skip_invalid=True
    )
    assert found(records) == [[("胃", "A")], []]
    assert tally.remarks["Prodigy tasks rejected or ignored, left out"] == 2
    assert "line 5: a yes-or-no answer" in tally.skipped[0]


RARE = "𬌗面龋坏，予阿莫西林口服。"


@pytest.mark.parametrize(
    "fields",
    [
        {"label": [[7, 11, "DRUG"]]},
        {"id": 1, "label": [[7, 11, "DRUG"]], "group": "patient 1", "Comments": []},
        {"entities": [{"start_offset": 7, "end_offset": 11, "label": "DRUG"}]},
        {"id": 1, "cats": [], "entities": [[7, 11, "DRUG"]]},
        {"entities": [{"start": 7, "end": 11, "label": "DRUG", "text": "阿莫西林"}]},
        # Scripts count characters, as did the first release's files for doccano.
        {"entities": [[6, 10, "DRUG"]]},
        {"entities": [{"start": 6, "end": 10, "label": "DRUG"}]},
        {"label": [[6, 10, "DRUG"]], "group": "patient 1"},
    ],
    ids=range(8),
)
def test_doccano_counts_utf_16_units(fields, tmp_path):
    records, _ = read_corpus(save(tmp_path, {"a.jsonl": dumps({"text": RARE} | fields)}))
    assert found(records) == [[("阿莫西林", "DRUG")]]


def test_doccano_offsets_that_cannot_be_trusted(tmp_path):
    rows = [{"id": 1, "text": text, "label": [[3, 4, "A"]]} for text in ("头\r\n舌", "口面𬌗舌")]
    _, tally = read_corpus(save(tmp_path, {"a": "".join(map(dumps, rows))}), skip_invalid=True)
    assert "after CRLF" in next(iter(tally.remarks))
    assert "line 2: an entity begins or ends inside a character" in tally.skipped[0]


def test_a_doccano_teams_unlabelled_rows_are_left_out(tmp_path):
    def export(*labels):
        rows = zip(["胃痛", "肝区不适", "肺炎"], labels, strict=True)
        return "".join(dumps({"id": n, "text": t, "label": x}) for n, (t, x) in enumerate(rows))

    one = [[0, 1, "A"]]
    files = {"admin": export([], [], []), "li": export(one, [], []), "wang": export([], one, [])}
    records, tally = read_corpus(save(tmp_path, {f"{k}.jsonl": v for k, v in files.items()}))
    assert found(records) == [[("胃", "A")], [("肝", "A")]]
    assert tally.remarks == {"doccano rows that nobody has labelled, left out": 7}


@pytest.mark.parametrize("key", ["text", "mention", "entity", "word"])
@pytest.mark.parametrize(
    ("text", "entities", "start", "end", "label"),
    [
        ("text", "entities", "start", "end", "label"),
        ("text", "entities", "start", "end", "type"),
        ("text", "entities", "start_idx", "end_idx", "type"),
        ("text", "spans", "start", "end", "label"),
        ("originalText", "entities", "start_pos", "end_pos", "label_type"),
    ],
)
def test_a_mention_under_any_key_settles_the_end(key, text, entities, start, end, label, tmp_path):
    def read(last):
        row = {text: "患者胃痛三天", entities: [{start: 2, end: last, label: "S", key: "胃痛"}]}
        return found(read_corpus(save(tmp_path, {"a.json": dumps(row)}))[0])

    assert read(3) == read(4) == [[("胃痛", "S")]]
    with pytest.raises(CnerError, match="does not match its mention"):
        read(5)


def test_json_entities_keep_their_codes_and_attributes_and_texts_their_categories(tmp_path):
    entity = {"start": 1, "end": 3, "label": "D", "confidence": 0.5, "assertion": "absent"}
    rows = [
        {"text": "无胃炎", "patient": 7, "ents": [entity | {"kb_id": "K29.7"}], "cats": ["入院"]},
        {"text": "好转", "ents": [], "cats": ["出院"]},
    ]
    (first, _), _ = read_corpus(save(tmp_path, {"a.jsonl": "".join(map(dumps, rows))}))
    assert first.entities == (Entity(1, 3, "D", 0.5, (), "K29.7", (("assertion", "absent"),)),)
    assert (first.group, first.cats) == ("patient 7", {"入院": 1.0, "出院": 0.0})


@pytest.mark.parametrize(
    "text",
    [
        "患 者 胃 痛\tO O B-A O\n",
        "患者胃痛\tO O B-A O\n胃痛两天\tB-A O O O\n好\tO\n",
        "text_a\tlabel\n患\2者\2胃\2痛\tO\2O\2B-A\2O\n",
        "患/O 者/O 胃/B-A 痛/O\n",
        "患 O 者 O 胃 B-A 痛 O\n",
        "患 者 胃 痛\nO O B-A O\n",
        "text,tags\n患者胃痛,O O B-A O\n",
    ],
    ids=range(7),
)
def test_bio_with_a_sentence_a_line_is_refused_by_name(text, tmp_path):
    with pytest.raises(CnerError, match=r"a\.txt: BIO with a sentence on each line"):
        read_corpus(save(tmp_path, {"a.txt": text}), skip_invalid=True)


@pytest.mark.parametrize(
    ("text", "texts"),
    [
        ('胃,B-A\n,,O\n",O\n",",O\n;,O\n痛,O\n', ['胃,",;痛']),
        ("1,胃,B-A\n2,,,O\n3,,O\n4,痛,O\n", ["胃, 痛"]),
        ("7 胃 B-A\n7 痛 O\n8 肝 B-A\n8 大 O\n", ["胃痛", "肝大"]),
        ("id,word,tag\nSentence: 1,胃,B-A\n,痛,O\nSentence: 2,肝,B-A\n,大,O\n", ["胃痛", "肝大"]),
    ],
    ids=range(4),
)
def test_bio_separators_as_tokens_and_ids_of_sentences(text, texts, tmp_path):
    records, _ = read_corpus(save(tmp_path, {"a.csv": text}))
    assert [record.text for record in records] == texts
    assert found(records) == [[(text[0], "A")] for text in texts]


def test_label_studios_text_is_the_field_that_holds_its_mentions(tmp_path):
    def task(note, result):
        data = {"text": "入院记录", "诊断": "胃炎", "正文": note}
        return {"data": data, "annotations": [{"result": result}]}

    records, _ = read_corpus(save(tmp_path, {"a": dumps([task("好转", []), task(TEXT, RESULT)])}))
    assert [(record.text, len(record.entities)) for record in records] == [("好转", 0), (TEXT, 3)]


def test_label_studios_choices_are_attributes_and_categories(tmp_path):
    region = {"start": 2, "end": 3, "text": "胃", "choices": ["absent"]}
    choices = [
        {"from_name": "assertion", "type": "choices", "value": region},
        {"from_name": "kind", "type": "choices", "value": {"choices": ["入院记录"]}},
    ]
    task = {"data": {"text": TEXT}, "annotations": [{"result": choices + RESULT}]}
    [record], _ = read_corpus(save(tmp_path, {"a.json": dumps([task])}))
    assert [e.attributes for e in record.entities] == [(("assertion", "absent"),), (), ()]
    assert record.cats == {"入院记录": 1.0}


def test_json_min_with_choices_and_two_annotators(tmp_path):
    several = {"start": 2, "end": 3, "text": "胃", "choices": ["left", "sure"]}
    task = {"正文": TEXT, "id": 1, "kind": "入院记录", "about": [several, "absent"]}
    rows = [
        task | {"label": VALUES, "annotator": 1, "annotation_id": 1, "updated_at": "2024-02"},
        task | {"label": VALUES[:1], "annotator": 2, "annotation_id": 2, "updated_at": "2024-01"},
        {"正文": "好转", "id": 2, "kind": "出院记录", "annotation_id": 3, "updated_at": "2024-03"},
    ]
    records, tally = read_corpus(save(tmp_path, {"a.json": dumps(rows, indent=2)}))
    assert [(record.text, len(record.entities)) for record in records] == [(TEXT, 3), ("好转", 0)]
    assert tally.remarks == {"Further annotations of the same task, left out": 1}


@pytest.mark.parametrize(
    "path", ["/data/upload/1/a1b2-note.txt", "s3://ward/7", "D:\\病历\\入院 1.txt", "病历/7.txt"]
)
@pytest.mark.parametrize("values", [[], [{"start": 0, "end": 3, "labels": ["A"]}]])
def test_a_path_is_never_taken_for_a_note(path, values, tmp_path):
    result = [{"from_name": "label", "type": "labels", "value": value} for value in values]
    annotation = {"result": result, "was_cancelled": False}
    for task in (
        {"data": {"text": path}, "annotations": [annotation]},
        {"url": path, "id": 1, "label": values, "annotation_id": 1},
    ):
        with pytest.raises(CnerError, match="a file's path in place of its text"):
            read_corpus(save(tmp_path, {"a.json": dumps([task])}))


@pytest.mark.parametrize(
    "tokens",
    [
        ["患者胃痛，查CA B-ANATOMY", "125 O"],
        ["患者胃痛 B-A"],
        ["/ O", "data B-A", "/ O", "a.txt O"],
    ],
    ids=range(3),
)
def test_label_studios_conll_is_refused_by_name(tokens, tmp_path):
    rows = "".join(token.replace(" ", " -X- _ ") + "\n" for token in tokens)
    with pytest.raises(CnerError, match="Label Studio's CoNLL export"):
        read_corpus(save(tmp_path, {"result.conll": f"-DOCSTART- -X- O\n{rows}"}))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"text": "胃", "label": []}\n{"text": "肝", "label": [}\n', "line 2: not valid JSON"),
        (
            '[\n{"text": "胃", "label": []},\n{"text": "肝", "label": [[0, 2, "A"]]}\n]',
            "line 3, record 2",
        ),
        ('[{"text": "胃", "label": []}', "ends before"),
        ('{"text": "胃", "label": ' + "[" * 100_000, "nested too deeply"),
        ('{"text": "\\ud800", "label": []}', "lone surrogate"),
        ('{"text": "胃", "label": []}\n{"text": "肝"}', 'line 2: "label" is missing'),
        (dumps({"text": "胃" * 1_000_001, "label": []}), "longer than 1,000,000"),
        ("患者胃痛三天。\n", "not labelled text in a known format"),
        ("", "no labelled records"),
    ],
    ids=range(9),
)
def test_malformed_input_names_its_place_and_cause(text, message, tmp_path):
    with pytest.raises(CnerError, match=message):
        read_corpus(save(tmp_path, {"a.txt": text}))


def test_a_folder_may_mix_formats_and_hold_paperwork(tmp_path):
    files = {
        "10.bio": "肺 B-Body\n",
        "9.jsonl": dumps({"text": "肝肾", "label": [[0, 1, "BODY"], [1, 2, "BODY"]]}),
    }
    records, tally = read_corpus(save(tmp_path, files | {"README.md": "#", ".DS_Store": "\0"}))
    assert found(records) == [[("肝", "BODY"), ("肾", "BODY")], [("肺", "BODY")]]
    assert tally.formats == {"doccano": 1, "bio": 1}
    assert tally.remarks["Entities labelled Body renamed BODY"] == 1


def test_a_patient_is_one_group_however_the_number_is_written(tmp_path):
    rows = [{"text": "胃", "label": [], "patient": name} for name in (7, 7.0, "007", " ７", 70)]
    records, _ = read_corpus(save(tmp_path, {"a": "".join(map(dumps, rows))}))
    assert [record.group for record in records] == ["patient 7"] * 4 + ["patient 70"]

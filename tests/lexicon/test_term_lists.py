import pytest
from openpyxl import Workbook

from spacy_cner.errors import CnerError
from spacy_cner.lexicon.term_lists import read_terms

PLAIN = [("糖尿病", None), ("CA 125", None), ("1,6-二磷酸果糖", None), ("维生素 C", None)]
LABELLED = [
    ("糖尿病", "DISEASE"),
    ("CA 125", "LAB"),
    ("1,6-二磷酸果糖", "DRUG"),
    ("维生素 C", None),
]
LISTS = [
    ("a.txt", "糖尿病\n\nCA 125 \n1,6-二磷酸果糖\n维生素 C\n糖尿病", PLAIN),
    ("a.txt", "# 内分泌科\n术语\n糖尿病\nCA 125\n1,6-二磷酸果糖\n维生素 C", PLAIN),
    ("a.csv", '名称\n糖尿病\nCA 125\n"1,6-二磷酸果糖"\n维生素 C', PLAIN),
    ("a.txt", "糖尿病\t900\nCA 125 \t 12\n1,6-二磷酸果糖\t3\n维生素 C\t1.5", PLAIN),
    ("a.txt", "糖尿病 900\nCA 125 12\n1,6-二磷酸果糖 3\n维生素 C 1", PLAIN),
    (
        "a.csv",
        "code\tdisease\nE11\t糖尿病\nA17+\tCA 125\nT98\t1,6-二磷酸果糖\nE54.x00\t维生素 C",
        PLAIN,
    ),
    ("a.txt", "E11\t糖尿病\nA17+\tCA 125\nT98\t1,6-二磷酸果糖\nE54.x00\t维生素 C", PLAIN),
    ("a.txt", "E11 糖尿病\nA17+ CA 125\nT98 1,6-二磷酸果糖\nE54.x00 维生素 C", PLAIN),
    (
        "a.tsv",
        "疾病编码\t疾病名称\t拼音\n"
        "1\t糖尿病\ttnb\n2\tCA 125\tca\n3\t1,6-二磷酸果糖\tgt\n4\t维生素 C\twss",
        PLAIN,
    ),
    ("a.tsv", "糖尿病\tDISEASE\nCA 125\tLAB\n1,6-二磷酸果糖\tDRUG\n维生素 C\t", LABELLED),
    ("a.tsv", "DISEASE\t糖尿病\nLAB\tCA 125\nDRUG\t1,6-二磷酸果糖\n\t维生素 C", LABELLED),
    (
        "a.csv",
        '术语表,\n,\nTerm,Label\n糖尿病, DISEASE\nCA 125,LAB\n"1,6-二磷酸果糖",DRUG\n维生素 C,',
        LABELLED,
    ),
    (
        "a.csv",
        "sep=;\n序号;类别;名称\n1;DISEASE;糖尿病\n2;LAB;CA 125\n3;DRUG;1,6-二磷酸果糖\n4;;维生素 C",
        LABELLED,
    ),
    ("a.txt", "疾病\t9\n名称\t8", [("疾病", None), ("名称", None)]),
    ("a.txt", "阿司匹林 药物\n胃 解剖部位", [("阿司匹林", "药物"), ("胃", "解剖部位")]),
    (
        "a.tsv",
        "B12\tDRUG\nCA125\tLAB\n顺铂\tDRUG",
        [("B12", "DRUG"), ("CA125", "LAB"), ("顺铂", "DRUG")],
    ),
    ("a.tsv", "CA125\tLAB\nCA199\tLAB", [("CA125", "LAB"), ("CA199", "LAB")]),
    ("a.tsv", "血型类型\t\n胃\t", [("血型类型", None), ("胃", None)]),
    ("a.tsv", "CA 125\t\nPET CT\t", [("CA 125", None), ("PET CT", None)]),
    ("a.tsv", "CODE\tDISEASE\nE11\t糖尿病", [("糖尿病", None)]),
    ("a.tsv", "药品名称\tDRUG", [("药品名称", "DRUG")]),
    ("a.csv", "肝脏,ANATOMY\nCA\t125,LAB", [("肝脏", "ANATOMY"), ("CA 125", "LAB")]),
    ("a.tsv", "CA125\t肿瘤标志物", [("CA125", "肿瘤标志物")]),
    ("a.tsv", "P53\t基因\nP16\t基因", [("P53", "基因"), ("P16", "基因")]),
    ("a.csv", "化疗药,顺铂\n化疗药,卡铂", [("顺铂", "化疗药"), ("卡铂", "化疗药")]),
    ("a.jsonl", '{"label": "DRUG", "term": "顺铂"}', [("顺铂", "DRUG")]),
    ("a.txt", "", []),
]


@pytest.mark.parametrize(("name", "text", "terms"), LISTS, ids=range(len(LISTS)))
def test_lists_as_people_save_them(name, text, terms, tmp_path):
    for encoding, newline in (
        ("utf-8", "\n"),
        ("utf-8-sig", "\r\n"),
        ("utf-16", "\r\n"),
        ("gbk", "\r"),
    ):
        (tmp_path / name).write_text(text, encoding, newline=newline)
        assert read_terms(tmp_path / name) == terms, encoding


def test_a_column_of_synonyms_is_not_taken_for_labels(tmp_path):
    rows = [(f"第{n}肋", f"肋骨{n}") for n in range(60)]
    (tmp_path / "a.tsv").write_text("\n".join(map("\t".join, rows)), "utf-8")
    assert read_terms(tmp_path / "a.tsv") == [(term, None) for term, _ in rows]


def test_each_sheet_of_a_workbook_has_its_own_columns(tmp_path):
    book = Workbook()
    for rows in ([["名称", "类别"], ["顺铂\n注射液", "DRUG"]], [["LAB", "CA 125"]]):
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(tmp_path / "a.xlsx")
    assert read_terms(tmp_path / "a.xlsx") == [("顺铂 注射液", "DRUG"), ("CA 125", "LAB")]


def test_stray_quotes_do_not_join_terms(tmp_path):
    (tmp_path / "a.txt").write_text('胃炎\n"三高\n肺炎\n顺铂"\n', "utf-8")
    with pytest.raises(CnerError, match="row 2: a quotation mark"):
        read_terms(tmp_path / "a.txt")

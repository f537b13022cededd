"""Test results and vital signs."""

import pytest

KEYS = "approximate comparator value unit flag"


@pytest.mark.parametrize(
    ("note", "expected"),
    [
        ("{T 白细胞}计数 11.2 10^9/L↑", "11.2 10^9/L high"),
        ("{T PLT}63×109/L", "63 10^9/L"),
        ("{T RBC} 4.05×10¹²／Ｌ", "4.05 10^12/L"),
        ("{T HBV-DNA} 3.2×10^5IU/ml", "320000 IU/mL"),
        ("{T HBV-DNA}＜5.0E+02 copies/ml", "< 500 copies/mL"),
        ("{T 肌酐}大于300微摩尔/升", "> 300 μmol/L"),
        ("{T 血糖}控制在7mmol/L左右", "~ 7 mmol/L"),
        ("{T 血糖}20+mmol/L", "~ 20 mmol/L"),
        ("{T AFP} 1,210 ng/ml", "1210 ng/mL"),
        ("{T AFP}：54.6(ng/ml)，升高", "54.6 ng/mL high"),
        ("{T 血沉}35mm/h，{T PT} 14.2秒，{T INR} 1.1。", "35 mm/h | 14.2 s | 1.1"),
        ("{T eGFR} 48ml/min/1.73m²", "48 mL/min/1.73m2"),
        ("{T 尿红细胞}3-5个/HP，{T 尿白细胞} 25/ul", "/HP | 25 /μL"),
        ("{T BE}-2.8mmol/L，{T 碱剩余} -4.1", "-2.8 mmol/L | -4.1"),
        ("{T Na}+ 138mmol/L，{T HCO3}- 22.5mmol/L", "138 mmol/L | 22.5 mmol/L"),
        ("{T CA125}35.2U/ml，{T CA199}522U/ml", "35.2 U/mL | 522 U/mL"),
        ("{T WBC}3.88{T HGB}126{T PLT}205。", "3.88 | 126 | 205"),
        ("{T CEA} 6.252021-04-09复查", "6.25"),
        ("{T 白蛋白}(g/L)：29.4", "29.4 g/L"),
        ("{T 谷丙转氨酶}({T ALT}) 88U/L", "88 U/L | 88 U/L"),
        ("{T CEA} 8.1ng/ml(0-5ng/ml)↑", "8.1 ng/mL high"),
        ("{T CEA} 8.1ng/ml，正常值<5", "8.1 ng/mL"),
        ("{T CEA}（参考值0-5）8.1ng/ml", "8.1 ng/mL"),
        ("{T 钾}3.1mmol/L，低钾血症", "3.1 mmol/L"),
        ("{T 血糖}升高，最高达15.6mmol/L", "15.6 mmol/L high"),
        ("{T CEA}从35ng/ml升至80", "80 ng/mL"),
        ("{T PSA} 20→4.1ng/ml", "4.1 ng/mL"),
        ("{T HGB} 40+，{T 心率}80次 /分", "~ 40 | 80 /min"),
        ("{T AFP}：（3.14）1423ng/ml", "1423 ng/mL"),
        ("{T 管型}12个/视野", "12"),
        ("{T 肌酐} 88 μmol / L", "88 μmol/L"),
        ("{T 肌酐}：132↑ μmol/L（57-97）", "132 μmol/L high"),
        ("{T PSA} 4.5ng/ml（正常<4），{T CEA} 8（正常0-5）", "4.5 ng/mL | 8"),
        ("{T CEA}由术前的35ng/ml降至术后4.2ng/ml", "4.2 ng/mL"),
        ("{T 肌酐}88xyz/l", "88"),
    ],
)
def test_numbers(summary, note, expected):
    assert summary(note, KEYS) == expected


@pytest.mark.parametrize(
    ("note", "expected"),
    [
        ("{T 尿蛋白}++，{T 酮体}±，{T 尿糖}：-，{T 隐血}3+", "positive | - | negative | positive"),
        ("{T ER}（90%强阳性），{T PR}（部分+）", "90 % positive | positive"),
        ("{T Ki-67}（+，约30%）", "~ 30 % positive"),
        ("{T Ki-67}阳性率约40%", "~ 40 %"),
        ("{T HER-2}(1+)，{T HER2}(3+)", "- | positive"),
        ("{T ALT}、{T AST}轻度升高", "high | high"),
        ("{T CEA}、肝肾功能均未见异常", "normal"),
        ("{T 血小板}减少，{T 血色素}偏低", "low | low"),
        ("{T HBsAg}可疑阳性", "-"),
        ("未见{T 白细胞}降低", "-"),
        ("{T CEA}较前升高，{T AFP}不高，{T CA125}下降", "- | - | -"),
        ("{T 血培养}+药敏", "-"),
        ("{T CEA}正常（<5ng/ml），{T AFP}升高（0-7ng/ml）", "normal | high"),
        ("{T CEA}正常（3.2）", "3.2 normal"),
        ("{T HBeAg}已转阴，{T 肌酐}异常增高", "negative | high"),
        ("{T 尿胆原} +、{T 蛋白} -", "positive | negative"),
        ("叩诊{T 鼓音}，{T 肠鸣音}正常", "- | normal"),
        ("{T NSE} {T CEA} 均正常", "normal | normal"),
    ],
)
def test_flags_are_the_notes_own(summary, note, expected):
    assert summary(note, KEYS) == expected


@pytest.mark.parametrize(
    ("note", "expected"),
    [
        ("{T ALT}、{T AST}分别为122和182U/L。", "122 U/L | 182 U/L"),
        ("{T 血钠}、血钾、{T 血氯}分别为131、4.0、95mmol/L", "131 mmol/L | 95 mmol/L"),
        ("{T 血钠}、血氯分别为131mmol/L、95mmol/L。", "131 mmol/L"),
        ("{T ALT}/{T AST}：380/219", "380 | 219"),
        ("<tr><td>{T 血小板}</td><td>86</td><td>×10<sup>9</sup>/L</td></tr>", "86 10^9/L"),
        ("{T 血小板}\t86\t10^9/L\t125-350", "86 10^9/L"),
        ("{T 白蛋白}\t40-55\t29.4\tg/L\tL", "29.4 g/L low"),
        ("{T 白细胞}\t{T WBC}\t11.2\t↑\t10^9/L\t3.5-9.5", "11.2 10^9/L high | 11.2 10^9/L high"),
        ("{T 钾}\t3.9\tmmol/L\t3.5-5.3\n{T 钠}\t150\tH\tmmol/L", "3.9 mmol/L | 150 mmol/L high"),
        ("{T WBC}\t{T HGB}\t{T PLT}\n6.5\t112↓\t200", "6.5 | 112 low | 200"),
    ],
)
def test_lists_and_tables(summary, note, expected):
    assert summary(note, KEYS) == expected


@pytest.mark.parametrize(
    "note",
    [
        "{T ALT}、{T AST}、{T GGT}分别为45、60U/L",
        "{T CEA}分别为3.4、13.1、43.4ng/ml",
        "{T CEA} 3.4、13.1、43.4ng/ml",
        "{T CEA}\t5.2\t8.1",
        "{T WBC}\t{T HGB}\n6.5\t112\n7.0\t120",
        "{T AST}/{T ALT} 1.2",
        "{T 血红蛋白}下降20g/L",
        "{T 肌酐}升高50umol/L",
        "{T CEA}由35ng/ml逐步好转",
        "{T 血糖}3次，{T 血钾}2天后复查，{T 白细胞}2度",
        "{T 肝功}2、{T 电解质}1：",
        "{T 血常规}：1.贫血",
        "{T CEA}，2021-4-9行手术",
        "{T CEA} 2021.4复查",
        "{T CA19}-9 352U/ml",
        "{T CA} 125 35U/ml",
        "{T 血糖}5,2mmol/L",
        "{T 血常规} 004512",
        "{T 血压}136/85mHg",
        "{T 血压}100-110/50-60",
        "{T 右臂压}130\\80mHg",
        "{T 血糖}\n2.高血压",
    ],
)
def test_an_unclear_number_has_no_owner(summary, note):
    assert set(summary(note, "value unit")) <= set("- |")


@pytest.mark.parametrize(
    ("note", "expected"),
    [
        ("{T 血糖5}.6mmol/L", "5.6 mmol/L"),
        ("{T CEA 30}ng/ml", "30 ng/mL"),
        ("{T 丙肝抗体阳性}", "positive"),
        ("{T CA 125}复查", "-"),
        ("{T 餐后2小时血糖}复查", "-"),
    ],
)
def test_a_result_inside_its_entity(summary, note, expected):
    assert summary(note, KEYS) == expected


def test_the_result_is_as_written(annotate):
    doc = annotate("{T ＣＥＡ}＜０．５ｎｇ／ｍｌ，{T ANA} 1:320，{T 血压}130/80mmHg")
    results = [ent._.details["result"] for ent in doc.ents]
    assert results == ["＜０．５ｎｇ／ｍｌ", "1:320", "130/80mmHg"]
    assert not any("value" in ent._.details for ent in doc.ents[1:])


@pytest.mark.parametrize("name", ["T", "{EXAM T}"])
def test_vital_signs_need_no_entity(annotate, name):
    doc = annotate(name + " 36.5℃ P：80次/分 R18次／分 BP 130/80mmHg，心率约92次/分，体重61kg")
    found = [(span.id_, span.text, span._.details.get("value")) for span in doc.spans["values"]]
    assert found == [
        ("temperature", "T 36.5℃", 36.5),
        ("pulse", "P：80次/分", 80),
        ("respiration", "R18次／分", 18),
        ("blood_pressure", "BP 130/80mmHg", None),
        ("heart_rate", "心率约92次/分", 92),
        ("weight", "体重61kg", 61),
    ]
    assert doc.spans["values"][0]._.details == {"result": "36.5℃", "value": 36.5, "unit": "℃"}


def test_names_like_vital_signs(annotate):
    doc = annotate("P53(+)，P16(-)，T12椎体，R0切除，体重下降5kg")
    assert list(doc.spans["values"]) == []

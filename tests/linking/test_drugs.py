from collections import defaultdict

import pytest

from spacy_cner.linking.building import build_linker
from spacy_cner.linking.codes import Concept, given
from spacy_cner.linking.drugs import DrugLinker, built_in_drugs

BUILT_IN = DrugLinker(built_in_drugs())


def codes(linker, mention):
    return [code.code for code in given(linker.rank([mention])[0], linker.threshold)]


@pytest.mark.parametrize(
    ("mention", "generic"),
    [
        ("乐沙定", "奥沙利铂"),
        ("艾恒", "奥沙利铂"),
        ("注射用奥沙利铂 150mg", "奥沙利铂"),
        ("奧沙利鉑（乐沙定）", "奥沙利铂"),
        ("５－Ｆｕ", "氟尿嘧啶"),
        ("盐酸二甲双胍缓释片", "二甲双胍"),
        ("硫酸氢氯吡格雷片", "氯吡格雷"),
        ("注射用头孢哌酮钠舒巴坦钠", "头孢哌酮舒巴坦"),
        ("盐酸左氧氟沙星氯化钠注射液", "左氧氟沙星"),
        ("0.9%氯化钠注射液", "氯化钠"),
        ("5%葡萄糖氯化钠注射液", "葡萄糖氯化钠"),
        ("紫杉醇（白蛋白结合型）", "紫杉醇(白蛋白结合型)"),
        ("顺铂+泰素", "顺铂 紫杉醇"),
        ("顺铂(紫杉醇)", ""),
        ("头孢", ""),
        ("注射液", ""),
        ("奥沙利", ""),
    ],
)
def test_drugs_go_to_their_generic_names(mention, generic):
    assert codes(BUILT_IN, mention) == generic.split()


@pytest.mark.parametrize(
    "pair",
    [
        "阿糖胞苷 阿糖腺苷",
        "氯化钾 氯化钠",
        "葡萄糖酸钙 葡萄糖酸钠",
        "葡萄糖 葡萄糖酸钙",
        "碳酸氢钠 碳酸氢钾",
        "硫酸镁 硫酸钡",
        "硫酸亚铁 琥珀酸亚铁",
        "硝酸甘油 甘油",
        "枸橼酸钾 枸橼酸钠",
        "门冬氨酸钾镁 门冬氨酸钾",
        "泼尼松 泼尼松龙",
        "氧氟沙星 左氧氟沙星",
        "肾上腺素 去甲肾上腺素",
        "丹参片 复方丹参片",
        "紫杉醇 紫杉醇脂质体",
        "维生素B1 维生素B12",
        "他巴唑 地巴唑",
    ],
)
def test_drugs_that_look_alike_are_never_confused(pair):
    for one, other in (pair.split(), pair.split()[::-1]):
        linker = DrugLinker([Concept("1", one)])
        assert codes(linker, one) == ["1"] and linker.rank([other]) == [[]]
        assert not set(codes(BUILT_IN, one)) & set(codes(BUILT_IN, other))


def test_each_built_in_name_stands_for_one_drug():
    wrong = defaultdict(list)
    for generic, name in built_in_drugs():
        for written in (name, f"注射用{name}"):
            if codes(BUILT_IN, written) != [generic]:
                wrong[generic].append(written)
    assert not wrong


def test_a_formulary_replaces_the_list_and_is_matched_exactly(write):
    rows = [
        "药品编码,药品名称,商品名",
        "Y01,注射用阿糖胞苷,赛德萨",
        "Y02,硝苯地平片,",
        "Y03,硝苯地平控释片,拜新同、欣然",
    ]
    linker, labels, _ = build_linker(write("药品.csv", "\n".join(rows), "gbk"))
    assert labels == ["DRUG"]
    assert linker.rank(["赛德萨"]) == [[("Y01", "注射用阿糖胞苷", 1.0)]]
    found = [codes(linker, m) for m in ("阿糖胞苷", "欣然", "硝苯地平片", "阿糖腺苷", "乐沙定")]
    assert found == [["Y01"], ["Y03"], ["Y02"], [], []]
    assert codes(linker, "硝苯地平") == []
    assert [code.score for code in linker.rank(["硝苯地平"])[0]] == [0.5, 0.5]


def test_unlisted_drugs_are_told_from_diseases_by_their_forms(write):
    assert build_linker(write("t.csv", "A01,某某颗粒\nA02,某某灵注射液\n")).labels == ["DRUG"]

"""Doses, routes, frequencies and courses."""

import pytest

KEYS = "comparator dose dose_unit route frequency duration"


@pytest.mark.parametrize(
    ("note", "expected"),
    [
        ("{D 希罗达}1500MGPOBIDD1-14", "1500 mg oral bid"),
        ("{D 奥沙利铂}D1200MGIVGTT", "200 mg intravenous"),
        ("{D 卡培他滨}D2-141500MGPOBID", "1500 mg oral bid"),
        ("{D 阿司匹林}0.1日一次口服抗血小板", "0.1 oral qd"),
        ("{D 螺内酯}20mg每日一次", "20 mg qd"),
        ("{D 青霉素}80万单位肌注，每8小时一次，连用5天。", "800000 U intramuscular q8h P5D"),
        ("{D 氨氯地平}片，半片，每早一次", "0.5 tablet qam"),
        ("{D 泼尼松}每日30mg", "30 mg/d"),
        ("{D 泼尼松}0.5mg·kg-1·d-1", "0.5 mg/kg/d"),
        ("{D 泼尼松}（25mg/bid）", "25 mg bid"),
        ("{D 氟尿嘧啶}4g civ 46h", "4 g intravenous PT46H"),
        ("{D 替吉奥}三粒 BID×14天", "3 capsule bid P14D"),
        ("{D 布洛芬}0.2-0.4g prn", "g prn"),
        ("每日两次口服{D 二甲双胍}", "oral bid"),
        ("予20mg{D 呋塞米}静推", "20 mg intravenous"),
        ("{D 西洛他唑}的推荐剂量为100mg/次，2次/d。", "100 mg bid"),
        ("{D 诺和锐30}16u皮下注射", "16 U subcutaneous"),
        ("{D 门冬胰岛素}30皮下注射", "-"),
        ("{D 阿司匹林100mg} qd", "100 mg qd"),
        ("{D 顺铂4}0mg", "40 mg"),
        ("{D 奥沙利铂}（{D 艾恒}）150mg静滴", "150 mg intravenous | 150 mg intravenous"),
        ("{D 奥沙利铂}（艾恒）150mg", "150 mg"),
    ],
)
def test_one_drug(summary, note, expected):
    assert summary(note, KEYS) == expected


@pytest.mark.parametrize(
    ("written", "spelt"),
    [
        ("一天2次", "bid"),
        ("每日四次", "qid"),
        ("每天5次", "5/d"),
        ("1-2次/日", "1-2/d"),
        ("隔日一次", "qod"),
        ("每周一次", "qw"),
        ("每周3次", "tiw"),
        ("每三周一次", "q3w"),
        ("1次/12小时", "q12h"),
        ("Q21D", "q21d"),
        ("每月一次", "q1mo"),
        ("睡前", "qn"),
        ("早晚各一次", "bid"),
    ],
)
def test_frequencies_have_one_spelling(summary, written, spelt):
    assert summary("{D 某药}5mg " + written, "dose dose_unit frequency") == f"5 mg {spelt}"


@pytest.mark.parametrize(
    ("note", "expected"),
    [
        ("{D 阿司匹林}100mg×30片", "-"),
        ("{D 氯吡格雷}75mg/片，每次1片", "1 tablet"),
        ("{D 二甲双胍}（0.5g）2片 tid", "2 tablet tid"),
        ("{D 二甲双胍}2片（1g）", "1 g"),
        ("{D 氨溴索}(2ml:15mg) 30mg", "30 mg"),
        ("{D 伊立替康}180mg/㎡ 340mg d1", "340 mg"),
        ("{D 胰岛素}早14U，晚12U", "-"),
        ("{D 替吉奥}60mg qn，40mg qm", "-"),
        ("{D 美托洛尔}25mg qd，加量至50mg bid", "50 mg bid"),
        ("{D 美罗华}由600mg减至500mg", "500 mg"),
        ("{D 头孢曲松}2g+0.9%氯化钠100ml静滴qd", "2 g intravenous qd"),
        ("{D 头孢曲松}+NS 100ml静滴", "intravenous"),
        ("{D 生理盐水}20ml+{D 西地兰}0.2mg静推", "intravenous | 0.2 mg intravenous"),
        ("{D 丹参}16ml加入{D 5%葡萄糖}250ml中静滴", "16 mL intravenous | intravenous"),
        ("予{D 生理盐水}500ml静滴。", "500 mL intravenous"),
        ("{D 奥沙利铂}100mg/m", "-"),
    ],
)
def test_which_amount_is_the_dose(summary, note, expected):
    assert summary(note, KEYS) == expected


@pytest.mark.parametrize(
    ("note", "expected"),
    [
        ("口服“{D 阿司匹林}、{D 氯吡格雷}”", "oral | oral"),
        ("口服{D 二甲双胍}及{D 甘精胰岛素}", "oral | -"),
        ("口服{D 替吉奥}+{D 奥沙利铂}", "oral | -"),
        ("口服{D 替吉奥}静滴{D 奥沙利铂}", "oral | intravenous"),
        ("予{D 奥沙利铂}，口服{D 替吉奥}", "- | oral"),
        ("予{D 奥沙利铂}，口服升白药后好转", "-"),
        ("{D 奥沙利铂}+{D 希罗达}口服", "- | oral"),
        ("{D 替吉奥}60mg+{D 奥沙利铂}200mg静滴", "60 mg | 200 mg intravenous"),
        ("{D 头孢}、{D 甲硝唑}静滴3天", "intravenous P3D | intravenous P3D"),
        ("{D 布地奈德}+{D 特布他林}雾化吸入", "inhaled | inhaled"),
        ("{D 顺铂}d1+{D 替加氟}d2-6 静滴", "intravenous | intravenous"),
        ("{D 希罗达}d1-14+{D 顺铂}d1 静滴", "- | intravenous"),
        ("{D 奥沙利铂}d1+{D 希罗达}bid d1-14 q3w", "q3w | bid"),
        ("{D 华法林}3mg，qd {D 阿卡波糖}50mg，tid", "3 mg qd | 50 mg tid"),
        ("某药20mg 每日一次 {D 阿司匹林}", "-"),
        ("{D 顺铂}、{D 紫杉醇}分别为40mg、210mg", "40 mg | 210 mg"),
        ("服用{D 泻药}1小时后腹痛", "oral"),
        ("{D 头孢}治疗3天后好转", "P3D"),
        ("停用{D 阿司匹林}5天", "-"),
        ("予{D 止血敏}，3天后好转", "-"),
        ("予{D 止血敏}，出血约200ml", "-"),
    ],
)
def test_several_drugs(summary, note, expected):
    assert summary(note, KEYS) == expected


def test_an_order_with_no_entity_is_still_spans(annotate):
    doc = annotate("某药1.5gpobid，出血200ml，ST段压低，IV度")
    found = [(span.label_, span.text) for span in doc.spans["values"]]
    assert found == [("DOSE", "1.5g"), ("ROUTE", "po"), ("FREQUENCY", "bid")]

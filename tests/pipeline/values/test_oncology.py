"""Markers, regimens, endoscopy and findings on scans."""

import pytest


@pytest.mark.parametrize(
    ("marked", "expected"),
    [
        ("{M HER2}(2+)，{M HER2}(0)，{M HER2}（3+）", "2+ | 0 | 3+ positive"),
        ("{M Ki-67} 60%，{M Ki-67}约30%+", "60% 60 | 30% 30 positive"),
        ("{M ER}（强+，90%），{M CK7}（-）", "90% 90 positive | - negative"),
        ("{M EGFR} 19del突变，{M ALK}阴性", "19del突变 positive | 阴性 negative"),
        ("{M KRAS}、{M NRAS}均为野生型", "野生型 negative | 野生型 negative"),
        ("{M EGFR}基因21外显子L858R突变", "21外显子L858R突变 positive"),
        ("{M EGFR} 19外显子缺失", "19外显子缺失 positive"),
        ("{M KRAS}、{M BRAF} V600E突变", "- | V600E突变 positive"),
        ("{M EGFR}未见突变，{M ROS1}融合阴性", "未见突变 negative | 融合阴性 negative"),
        ("{M EGFR}突变检测结果为阴性", "突变检测结果为阴性 negative"),
        ("{M HER2}(FISH)无扩增，{M ALK}(D5F3)(-)", "无扩增 negative | - negative"),
        ("{M PD-L1}(22C3) CPS=10，{M PD-L1}（TPS 5%）", "10 10 | 5% 5"),
        ("{M CD34}(血管+)，{M MLH1}(缺失)", "血管+ | 缺失"),
        ("建议查{M EGFR}突变。未见{M KRAS}突变。{M BRAF}突变状态未知", "- | - | -"),
        ("完善{M EGFR}突变检测，{M EGFR} 19del突变检测", "- | -"),
        ("{T HBV-DNA}扩增", "-"),
    ],
)
def test_a_markers_result(summary, marked, expected):
    assert summary(marked, "result value flag") == expected


@pytest.mark.parametrize(
    ("marked", "expected"),
    [
        ("予{R SOX方案}（{D 奥沙利铂}150mg+{D 替吉奥}40mg bid）q3w", "q3w | 150 q3w | 40 bid"),
        ("予{R SOX方案}：150mg{D 奥沙利铂}", "- | 150"),
        ("予{R SOX方案}150mg{D 奥沙利铂}", "- | 150"),
        ("予{D 替吉奥}（{R SOX方案}）40mg bid", "40 bid | bid"),
        ("予{D 顺铂}、{D 吉西他滨}{R GP方案}分别为40mg、1g", "40 | 1 | -"),
        ("予{R XELOX} 200mg q3w", "q3w"),
    ],
)
def test_a_regimen_has_no_dose(summary, marked, expected):
    assert summary(marked, "dose frequency") == expected


def test_dates(summary):
    marked = "2021-3-4行{E 胃镜}。2021-4-1予{R SOX方案}化疗，{D 奥沙利铂}150mg。"
    assert summary(marked, "date") == "2021-03-04 | 2021-04-01 | 2021-04-01"


@pytest.mark.parametrize(
    ("marked", "expected"),
    [
        ("{F 占位}性病变，大小约3×4cm", "30x40"),
        ("{F 增厚}，最厚处约1.5cm；{F 积液}，最大深度约4.5cm", "15 | 45"),
        ("{F 结节}，边界清，密度均匀，直径约8mm", "8"),
        ("{F 结节}，较大者位于{S 右肺上叶}，直径约8mm", "8 | -"),
        ("见大小约3×2cm的低密度{F 占位}，5mm磨玻璃{F 结节}", "30x20 | 5"),
        ("{F 结节}，{S 胆囊壁}厚约3mm", "- | -"),
    ],
)
def test_a_findings_size(summary, marked, expected):
    assert summary(marked, "size_mm") == expected

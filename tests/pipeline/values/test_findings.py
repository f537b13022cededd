"""Sizes, TNM and stages."""

import pytest


@pytest.mark.parametrize(
    ("note", "expected"),
    [
        ("{P 结节}，大小1.1cm×0.7cm×6mm", "11x7x6"),
        ("{P 结石}（直径约8毫米）", "~ 8"),
        ("{P 多发囊肿}，较大者23*20MM", "23x20"),
        ("{P 结节}直径<5mm", "< 5"),
        ("{S 肝}内见3x2cm的{P 肿块}", "- | 30x20"),
        ("{S 子宫}大小5×4×3cm", "50x40x30"),
        ("{S 肝右叶}3cm低密度影", "-"),
        ("{P 结节}，直径约0.5-1cm", "-"),
        ("{P 结节}，大小3cm及2cm", "-"),
        ("{P 肝囊肿}，胆总管直径8mm", "-"),
        ("{P 肝大}，肋下2cm", "-"),
    ],
)
def test_sizes(summary, note, expected):
    assert summary(note, "approximate comparator size_mm") == expected


@pytest.mark.parametrize(
    ("note", "expected"),
    [
        ("{P 胃癌}(PT4AN3BM0IIIC期)", "pT4aN3bM0 IIIC"),
        ("{P 直肠癌}术后 ypT2 N0 Mx", "ypT2N0Mx"),
        ("{P 喉癌}（CT3NOMO）", "cT3N0M0"),
        ("{P 肺腺癌}，分期：ⅠA2", "IA2"),
        ("{P 宫颈鳞癌}1B2期", "IB2"),
        ("{P 肺癌}（T3N0Mx IIB）", "T3N0Mx IIB"),
        ("{P 胃癌}（cT4aN+M0）", "cT4aN+M0"),
        ("Ⅳ期{P 胃癌}", "IV"),
        ("{P 肺癌IV期}", "IV"),
        ("{P 慢性肾脏病}3期", "III"),
        ("{P 腺癌}，侵及全层，{P 淋巴结转移}（2/15），pT3N1M0，IIIB期", "pT3N1M0 IIIB | -"),
        ("{P 胃癌}伴{P 幽门梗阻} T3N1M0", "T3N1M0 | -"),
        ("{P 胃癌}，{P 肺癌}，均已手术，pT1N0M0", "- | -"),
        ("{P 胃癌}。分期pT1N0M0", "-"),
        ("{P 切口感染}一期愈合", "-"),
        ("{P 肝纤维化}2-3期", "-"),
    ],
)
def test_stages(summary, note, expected):
    assert summary(note, "tnm stage") == expected


def test_values_with_no_owner_are_spans_with_details(annotate):
    doc = annotate("肿瘤1个，大小4.5×3cm，距切缘2cm；分期：rpT2NxMx。")
    assert [(span.label_, span.text, span._.details) for span in doc.spans["values"]] == [
        ("SIZE", "4.5×3cm", {"size_mm": [45, 30]}),
        ("TNM", "rpT2NxMx", {"tnm": "rpT2NxMx"}),
    ]

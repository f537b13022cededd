import io
import json
import random
from itertools import product

import numpy as np
import pytest
from hypothesis import given as for_all
from hypothesis import settings
from hypothesis import strategies as st

from spacy_cner.errors import CnerError
from spacy_cner.linking import saving
from spacy_cner.linking.building import build_linker, fit_linker
from spacy_cner.linking.codes import MAX_LENGTH, Code, Concept, given, is_morphology
from spacy_cner.linking.measures import scores_of
from spacy_cner.linking.trees import SETTINGS, fit_trees


def codes(linker, mention):
    return [code.code for code in given(linker.rank([mention])[0], linker.threshold)]


@pytest.mark.parametrize(
    ("mention", "expected"),
    [
        ("胃癌", ["C16.900"]),
        ("胃Ca术后", ["C16.900"]),
        ("胃窦低分化腺癌", ["C16.301", "M81400/3"]),
        ("直肠癌术后", ["C20.x00"]),
        ("胃窦癌肝转移", ["C16.301", "C78.700"]),
        ("（直肠）溃疡型腺癌 pT3N1M0", ["C20.x00", "M81400/3"]),
        ("甲状腺癌", ["C73.x00"]),
        ("肝转移", ["C78.700"]),
        ("1.高血压 2.2型糖尿病", ["E11.900", "I10.x00"]),
        ("Ⅱ型糖尿病", ["E11.900"]),
        ("二型糖尿病肾病", ["E11.201+N08.3*"]),
        ("高血壓病", ["I10.x00"]),
        ("冠心病", ["I25.103"]),
        ("心房纤颤", ["I48.x01"]),
        ("左肾结石", ["N20.000"]),
        ("1型糖尿病", []),
        ("低血压", []),
        ("肺癌", []),
        ("非霍奇金淋巴瘤", []),
        ("输尿管结石", []),
        ("肾上腺结石", []),
        ("", []),
        ("？", []),
        ("高血压" * MAX_LENGTH, []),
    ],
    ids=lambda value: value[:12] if isinstance(value, str) else "",
)
def test_a_small_table_alone_links_plain_cases_and_no_others(table, mention, expected):
    found = codes(build_linker(table).linker, mention)
    assert sorted(found) == expected and not any(map(is_morphology, found[:1]))


def test_a_compound_diagnosis_gets_a_code_for_each_part(table):
    found = codes(build_linker(table).linker, "1.高血压；2.冠心病 房颤")
    assert sorted(found) == ["I10.x00", "I25.103", "I48.x01"]


def test_a_table_of_one_row():
    linker, _ = fit_linker([Concept("47.0901", "阑尾切除术")])
    assert codes(linker, "阑尾切除") == ["47.0901"]
    assert linker.rank([]) == []


def test_a_few_pairs_decide_their_own_words(table, write):
    pairs = write("pairs.csv", "原始词,标准词\n消渴,E11.900\n胃癌,胃窦恶性肿瘤\n高血压病,高血压\n")
    linker, labels, held_out = build_linker(table, pairs)
    assert labels == ["DISEASE"]
    assert [codes(linker, m) for m in ("消渴", "胃癌", "直肠癌")] == [
        ["E11.900"],
        ["C16.301"],
        ["C20.x00"],
    ]
    assert held_out.accuracy == pytest.approx(1 / 3)


def test_an_excluded_code_is_never_given(table, write):
    grey = write("grey.txt", "\ufeffc16.900\r\nE11.201\r\n")
    pairs = write("pairs.tsv", "胃癌\tC16.900\n高血压病\tI10.x00\n")
    linker = build_linker(table, pairs, grey).linker
    ranked = linker.rank(["胃癌", "胃恶性肿瘤", "2型糖尿病性肾病"])
    assert all(ranked)
    assert not {code.code for each in ranked for code in each} & {"C16.900", "E11.201+N08.3*"}
    with pytest.raises(CnerError, match="none of the table's codes"):
        build_linker(table, None, write("other.txt", "00.0100\n"))


def test_a_repeated_name_gets_the_code_that_the_pairs_use():
    concepts = [Concept("I10", "高血压"), Concept("I10.x00", "高血压")]
    assert codes(fit_linker(concepts)[0], "高血压") == ["I10.x00"]
    assert codes(fit_linker(concepts, [("血压高", concepts[:1])])[0], "高血压") == ["I10"]


def rewritten(data, **changes):
    saved = json.loads(np.load(io.BytesIO(data))["json"].tobytes()) | changes
    np.savez(file := io.BytesIO(), json=np.frombuffer(json.dumps(saved).encode(), np.uint8))
    return file.getvalue()


def test_a_damaged_or_newer_linker_is_refused(table):
    data = saving.to_bytes(build_linker(table).linker)
    for damaged in (b"", data[:-40], b"\x80\x04N.", rewritten(data, pairs=[["胃癌", [99]]])):
        with pytest.raises(CnerError, match="damaged"):
            saving.from_bytes(damaged)
    with pytest.raises(CnerError, match="format 99"):
        saving.from_bytes(rewritten(data, format_version=99))


def test_scores():
    ranked = [[Code("a", "", 0.9), Code("b", "", 0.5)], [Code("c", "", 0.3)], []]
    scores = scores_of(ranked, [{"a"}, {"c", "d"}, {"e"}], 0.4)
    assert scores == pytest.approx((3, 1 / 2, 1 / 4, 1 / 3, 1 / 6, 1 / 2, 0.3, 2 / 3))


SITES = "胃 肝 肺 肾 脾 舌 喉 鼻 耳 唇 结肠 直肠 食管 膀胱 卵巢 子宫 胆囊 胰腺 腮腺 睾丸".split()  # noqa: SIM905
# A ward's own jargon, which shares no character with the table's words.
JARGON = {"拿掉": "切除", "补洞": "修补", "放水": "引流", "看看": "造影", "换新": "移植"}


@pytest.fixture(scope="module")
def learned():
    """A linker, its held-out scores, and mentions of a site that the pairs never have."""
    concepts = {
        (site, word): Concept(f"{i:02}.{j}1", f"{site}{JARGON[word]}术")
        for (i, site), (j, word) in product(enumerate(SITES), enumerate(JARGON))
    }
    coded = [
        (f"{before}{site}{word}", [concept])
        for (site, word), concept in concepts.items()
        for before in ("", "左", "急诊", "再次")
        if site != "脾"
    ]
    random.Random(0).shuffle(coded)
    unseen = {f"脾{word}": [concepts["脾", word].code] for word in JARGON}
    return *fit_linker(list(concepts.values()), coded), unseen


@pytest.mark.slow
def test_pairs_teach_jargon_and_the_linker_is_saved_whole(learned):
    linker, held_out, unseen = learned
    assert held_out.accuracy > 0.9 and 30 < held_out.mentions < 90
    assert codes(linker, "右肾拿掉") == ["03.01"]
    assert {
        m: [c[0].code] for m, c in zip(unseen, linker.rank(list(unseen)), strict=True)
    } == unseen
    assert codes(linker, "白内障超声乳化") == []
    mentions = [*unseen, "右肾拿掉", "", "xyz"]
    assert saving.from_bytes(saving.to_bytes(linker)).rank(mentions) == linker.rank(mentions)


@pytest.mark.slow
@settings(max_examples=25, deadline=None, derandomize=True)
@for_all(st.lists(st.text("胃肝左拿掉补洞术+(), 1a𬌗", max_size=9), max_size=5))
def test_a_mention_is_ranked_the_same_in_any_batch(learned, mentions):
    for linker in (learned[0], fit_linker(learned[0].catalogue.concepts)[0]):
        assert linker.rank(mentions) == [linker.rank([mention])[0] for mention in mentions]


@pytest.mark.slow
def test_the_trees_agree_with_lightgbm():
    import lightgbm

    features = np.random.default_rng(0).integers(0, 9, (600, 4)).astype(np.float32)
    right, weights = (features[:, 0] > features[:, 1]).astype(np.float32), np.ones(600, np.float32)
    booster = lightgbm.train(SETTINGS, lightgbm.Dataset(features, right, weight=weights), 20)
    chances = fit_trees(features, right, weights, 20).chances(features)
    assert chances == pytest.approx(booster.predict(features), abs=1e-5)


@pytest.mark.slow
def test_the_longest_mentions_and_pairs_with_nothing_to_choose(learned):
    assert all(learned[0].rank([(word * MAX_LENGTH)[:MAX_LENGTH] for word in ("胃癌", "肾拿掉")]))
    only = Concept("47.0901", "阑尾切除术")
    linker, held_out = fit_linker([only], [(f"{n}阑尾切除", [only]) for n in range(400)])
    assert held_out.accuracy == 1 and codes(linker, "胆囊造影") == []

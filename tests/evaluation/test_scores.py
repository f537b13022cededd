import pytest
import spacy
from hypothesis import given, settings
from hypothesis import strategies as st
from spacy.scorer import get_ner_prf
from spacy.tokens import Span
from spacy.training import Example

from spacy_cner.corpus import Entity, Record
from spacy_cner.evaluation.results import compare
from spacy_cner.evaluation.scores import score
from spacy_cner.evaluation.tokens import by_note_type

TEXT = "字" * 40
NLP = spacy.blank("zh")


def result(gold, predicted, group="g", **options):
    record = Record("r", TEXT, group, tuple(Entity(*entity) for entity in gold))
    return compare(record, [Entity(*mention) for mention in predicted], **options)


def counts(row):
    return row["correct"], row["predicted"], row["gold"]


def test_each_kind_of_error():
    gold = [(0, 2, "A"), (3, 6, "A"), (7, 9, "B"), (10, 12, "B")]
    scores = score([result(gold, [(0, 2, "A"), (3, 5, "A"), (7, 9, "C"), (12, 14, "A")])])
    assert scores["errors"] == {"boundary": 1, "label": 1, "missed": 1, "spurious": 1}
    assert (counts(scores["strict"]), counts(scores["overlap"])) == ((1, 4, 4), (2, 4, 4))
    assert counts(scores["strict"]["by_label"]["C"]) == (0, 1, 0)
    assert scores["strict"]["by_label"]["A"]["f"] == pytest.approx(0.4)
    assert scores["macro_f"] == pytest.approx(0.2)
    assert not {"seen", "interval", "calibration", "curve"} & scores.keys()


def test_one_prediction_earns_one_answer():
    scores = score([result([(0, 1, "A"), (2, 3, "A"), (4, 5, "A")], [(0, 5, "A")])])
    assert counts(scores["overlap"]) == (1, 1, 3)


def test_nested_answers_all_count():
    scores = score([result([(0, 1, "A"), (0, 2, "A"), (0, 2, "B"), (2, 3, "A")], [(0, 2, "B")])])
    assert (counts(scores["strict"]), scores["overlapping_answers"]) == ((1, 1, 4), 2)


def test_nested_predictions_and_inner_recall():
    gold = [(0, 5, "A"), (0, 1, "B"), (3, 5, "B"), (8, 10, "A"), (8, 10, "B")]
    predicted = [(0, 5, "A"), (0, 1, "B"), (1, 2, "B"), (8, 10, "B"), (8, 10, "A")]
    scores = score([result(gold, predicted)])
    assert scores["errors"] == {"boundary": 0, "label": 0, "missed": 1, "spurious": 1}
    assert scores["inner"] == {"r": 2 / 3, "correct": 2, "gold": 3}
    assert scores["inner_predictions"] == 3
    outermost = score([result(gold, predicted, outermost=True)])
    assert counts(outermost["strict"]) == (1, 2, 2) and "inner" not in outermost


mentions = st.tuples(st.integers(0, 6), st.integers(1, 4), st.sampled_from("AB"))
any_mentions = st.sets(mentions.map(lambda m: (m[0], m[0] + m[1], m[2])), min_size=1, max_size=8)


@settings(derandomize=True, deadline=None)
@given(any_mentions, any_mentions)
def test_however_mentions_nest_the_exact_ones_are_correct_and_pairs_overlap(gold, predicted):
    matches = result(gold, sorted(predicted)).matches
    assert {m.gold[:3] for m in matches if m.kind == "correct"} == gold & predicted
    assert all(a.start < b.end and b.start < a.end for a, b in matches if a and b)


def test_an_ignored_symptom_takes_its_inner_body_part_along():
    gold, predicted = [(0, 1, "ANATOMY"), (4, 5, "LAB")], [(0, 2, "SYMPTOM"), (0, 1, "ANATOMY")]
    assert counts(score([result(gold, predicted, ignore=["SYMPTOM"])])["strict"]) == (0, 0, 1)
    kept = result(gold, predicted, ignore=["SYMPTOM"], keep_inside=True)
    assert counts(score([kept])["strict"]) == (1, 1, 2)


def test_ignoring_symptoms():
    gold = [(0, 1, "ANATOMY"), (2, 3, "LAB"), (3, 6, "ANATOMY"), (8, 9, "SYMPTOM")]
    gold += [(10, 11, "ANATOMY")]
    predicted = [(0, 4, "SYMPTOM"), (10, 12, "DRUG")]
    scores = score([result(gold, predicted, ignore=["symptom", "DRUG"])])
    assert scores["left_out"] == {"predictions": 2, "answers": 1, "answers_inside": 1}
    assert counts(scores["strict"]) == (0, 0, 3)
    kept = score([result(gold, predicted, ignore=["SYMPTOM"], keep_inside=True)])
    assert counts(kept["strict"]) == (0, 1, 4)


def test_calibration_and_curve():
    gold = [(0, 1, "A"), (1, 2, "A"), (2, 3, "A"), (9, 10, "A")]
    predicted = [(0, 1, "A", 1.0), (1, 2, "A", 0.0), (2, 3, "A", None), (3, 4, "A", 0.9)]
    scores = score([result(gold, predicted)])
    # The top bin is right half the time at a mean of 0.95; the bottom one always, at 0.
    assert scores["calibration"]["ece"] == pytest.approx((2 * 0.45 + 1) / 3)
    curve = {point["threshold"]: (point["p"], point["r"]) for point in scores["curve"]}
    assert (curve[0], curve[0.9], curve[0.91]) == ((0.75, 0.75), (2 / 3, 0.5), (1, 0.5))


def test_interval_resamples_groups():
    def interval(groups):
        answer = [(0, 1, "A")]
        rows = [result(answer, [(0, 1 + i % 2, "A")], f"g{i % groups}") for i in range(400)]
        return score(rows)["interval"]["f"]

    # A coin tossed 400 times, then 16 times with each toss counted 25 times.
    assert interval(400) == pytest.approx([0.451, 0.549], abs=0.01)
    assert interval(16) == pytest.approx([0.25, 0.75], abs=0.07)
    assert interval(400) == interval(400)


flat = st.lists(st.tuples(st.integers(0, 1), st.integers(1, 2), st.sampled_from("AB")), max_size=9)


def laid_out(steps):
    mentions, end = [], 0
    for gap, length, label in steps:
        mentions.append((end + gap, end := end + gap + length, label))
    return mentions


@settings(derandomize=True, deadline=None)
@given(flat.filter(bool).map(laid_out), flat.map(laid_out))
def test_strict_scores_agree_with_spacy(gold, predicted):
    docs = NLP(TEXT), NLP(TEXT)
    for doc, mentions in zip(docs, (predicted, gold), strict=True):
        doc.ents = [Span(doc, *mention) for mention in mentions]
    expected, scores = get_ner_prf([Example(*docs)]), score([result(gold, predicted)])
    assert [scores["strict"][k] for k in "prf"] == pytest.approx(
        [expected[f"ents_{k}"] for k in "prf"]
    )
    errors = scores["errors"]
    paired = scores["strict"]["correct"] + errors["boundary"] + errors["label"]
    assert (paired + errors["missed"], paired + errors["spurious"]) == (len(gold), len(predicted))


def test_token_measures_overall_and_by_note_type():
    partly = result([(0, 4, "A"), (10, 12, "B")], [(0, 2, "A"), (10, 12, "B"), (20, 21, "B")])
    tokens = score([partly])["tokens"]
    assert tokens["by_label"] == pytest.approx({"A": 4 / 6, "B": 4 / 5})
    assert (tokens["micro_f"], tokens["entity_accuracy"]) == (37 / 40, 0.5)
    assert tokens["macro_f"] == pytest.approx((4 / 6 + 4 / 5) / 2)
    wrong = compare(Record("test/出院/1.txt", TEXT, "g", (Entity(0, 4, "A"),)), [])
    types = by_note_type([partly, wrong])
    assert types[""] == tokens and types["出院"]["micro_f"] == 0.9

"""Variations of labelled notes, for teachers to label."""

from hypothesis import given, settings
from hypothesis import strategies as st

from spacy_cner.corpus.record import Record
from spacy_cner.lexicon.entries import Entry
from spacy_cner.text.entity import Entity
from spacy_cner.training.texts import WINDOW
from spacy_cner.training.variations import Variations

ENTRIES = [
    *(Entry(term, "药", "entity") for term in ("顺铂", "卡铂", "奈达铂")),
    *(Entry(term, "DRUG", "clinical") for term in ("顺铂", "卡铂", "奈达铂", "洛铂")),
    Entry("肝炎", "DISEASE", "clinical"),
    Entry("黄连", "", "list"),
    Entry("病房", "", "notes"),
]


def record(text, *entities):
    return Record(id="1", text=text, entities=tuple(Entity(*e) for e in entities), group="ward")


def test_an_entity_becomes_terms_of_its_kind_or_of_none():
    varied = Variations(ENTRIES, [record("予顺铂。", (1, 3, "药"))], [])(2000)
    assert set(varied) == {
        (f"予{term}。", "ward") for term in ("顺铂", "卡铂", "奈达铂", "洛铂", "黄连")
    }


def test_a_noun_becomes_nouns_of_the_texts():
    varied = Variations([], [record("患者。")], ["医生和护士"])(2000)
    assert {text for text, _ in varied} == {"患者。", "医生。", "护士。"}


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.lists(st.text("患者顺铂，。 \n<p>&1", max_size=450), max_size=3), st.integers(1, 900))
def test_any_notes_give_the_same_bounded_windows_each_time(texts, size):
    first, second = (list(Variations(ENTRIES, [*map(record, texts)], texts)(size)) for _ in "12")
    assert first == second
    assert all(0 < len(text) <= WINDOW for text, _ in first)
    assert sum(len(text) for text, _ in first) <= size + 450

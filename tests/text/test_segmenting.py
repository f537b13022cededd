import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from spacy_cner.lexicon.entries import Entry, Lexicon
from spacy_cner.lexicon.matching import Matcher
from spacy_cner.text.normalise import normalise
from spacy_cner.text.segmenting import parts_of_speech, segment

TERMS = [("下腹", "ANATOMY", 1), ("患者入院", "", 2), ("者入", "", 3), ("右下", "", 4)]
MATCHER = Matcher(Lexicon(Entry(term, x, "list", row) for term, x, row in TERMS), ["ANATOMY"])


def test_terms_join_words_and_labelled_terms_also_split_them():
    text = "患者入院,下腹痛"
    words = [
        (text[a : b + 1], row)
        for a, b, row, *_ in segment(text, MATCHER(text), MATCHER.singles).tolist()
    ]
    assert words == [("患者入院", 2), (",", 0), ("下腹", 1), ("痛", 0)]


@settings(derandomize=True, deadline=None)
@given(st.text(st.sampled_from("右下腹痛患者入院 \r\nA1.") | st.characters(), min_size=1))
def test_words_and_their_tags_cover_any_text(text):
    text = normalise(text)
    first, last = segment(text, MATCHER(text), MATCHER.singles)[:, :2].T
    assert np.array_equal([*first, len(text)], [0, *(last + 1)]) and (first <= last).all()
    assert len(parts_of_speech(text)) == len(text)


def test_an_entity_of_one_character_is_cut_out_of_all_but_labelled_terms():
    matcher = Matcher(
        Lexicon([Entry("胃", "ANATOMY", "entity"), Entry("胃癌", "DISEASE", "entity")]),
        ["ANATOMY", "DISEASE"],
    )
    text = "胃痛,胃癌"
    words = segment(text, matcher(text), matcher.singles)
    assert [text[first : last + 1] for first, last, *_ in words] == ["胃", "痛", ",", "胃癌"]

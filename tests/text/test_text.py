from hypothesis import given, settings
from hypothesis import strategies as st

from spacy_cner.text.entity import Entity
from spacy_cner.text.normalise import fold, normalise
from spacy_cner.text.windows import cut

seeded = settings(derandomize=True, deadline=None)


@seeded
@given(st.text(st.characters(exclude_categories=())))
def test_normalising_moves_no_offset(text):
    assert len(normalise(text)) == len(text)
    assert normalise(normalise(text)) == normalise(text)


@seeded
@given(st.text(st.characters(exclude_categories=()), min_size=1))
def test_a_long_text_is_folded_as_its_characters_are(text):
    for function in (fold, normalise):
        assert function(text * 100) == "".join(map(function, text)) * 100


def test_width_case_and_digits_are_folded_but_nothing_is_lengthened():
    assert normalise("ＣＡ１２５\u3000Ⅲ期，38℃，5㎎，𬌗İ\r") == "ca000 ⅲ期,00℃,0㎎,𬌗İ "


@seeded
@given(st.text("字字字字。,\n", max_size=120), st.integers(10, 30))
def test_windows_cover_the_text_once(text, size):
    windows = list(cut(text, size))
    assert "".join(text[w.start : w.end] for w in windows) == text
    for w in windows:
        assert 0 < w.end - w.start <= size
        assert w.start - w.before >= 0 and w.end + w.after <= len(text)
        assert w.after or w.end == len(text) or text[w.end - 1] == "。"


@seeded
@given(st.text("字。,", min_size=90, max_size=90), st.sets(st.integers(0, 90)))
def test_training_windows_keep_mentions_whole(text, edges):
    edges = sorted(edges)
    mentions = [Entity(a, b, "X") for a, b in zip(edges[::2], edges[1::2], strict=False)]
    windows = list(cut(text, 10, mentions))
    assert "".join(text[w.start : w.end] for w in windows) == text
    assert not any(m.start < w.end < m.end for w in windows for m in mentions)

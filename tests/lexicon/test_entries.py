import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spacy_cner.errors import CnerError
from spacy_cner.lexicon.entries import (
    Entry,
    Evidence,
    Lexicon,
    as_term,
    entity_entries,
    entity_groups,
)
from spacy_cner.lexicon.matching import CrossFit, Matcher

seeded = settings(derandomize=True, deadline=None)


@seeded
@given(st.sets(st.text("ab𬌗", min_size=1, max_size=3)), st.text("ab𬌗", max_size=12))
def test_every_match_of_two_or_more_characters_is_found(terms, text):
    lexicon = Lexicon(Entry(term, "", "list") for term in terms)
    found = [(first, last, lexicon.terms[n]) for first, last, n in lexicon.find(text).tolist()]
    spans = [(b, e, text[b : e + 1]) for b in range(len(text)) for e in range(b + 1, len(text))]
    assert sorted(found) == [span for span in spans if span[2] in terms]


@seeded
@given(st.lists(st.text().map(as_term).filter(bool)))
def test_a_lexicon_survives_its_file(terms):
    lexicon = Lexicon(Entry(term, "药", "user", row, 7, 2) for row, term in enumerate(terms))
    assert Lexicon.from_text(lexicon.to_bytes().decode(), "f").entries == lexicon.entries


def test_a_term_matches_across_spaces():
    lexicon = Lexicon(Entry(as_term(term), "", "list") for term in ("奧沙利鉑", "PET CT"))
    assert lexicon.find("予 奥沙 利铂 petct")[:, :2].tolist() == [[2, 6], [8, 12]]


def test_a_damaged_lexicon_names_the_line_and_not_the_term():
    with pytest.raises(CnerError, match=r"^f, line 2: expected [a-z, ]+\.$"):
        Lexicon.from_text(Lexicon().to_bytes().decode() + "张某某\n", "f")


def test_a_record_sees_only_what_other_groups_and_lists_give():
    groups = entity_groups(
        [
            *[("胃癌", "DISEASE", "a")] * 3,
            ("顺铂", "DRUG", "a"),
            ("腹水", "DISEASE", "a"),
            ("腹水", "SYMPTOM", "b"),
        ]
    )
    labels = ["DISEASE", "DRUG", "SYMPTOM"]
    lexicon = Lexicon([*entity_entries(groups), Entry("顺铂", "", "list")])
    cross_fit = CrossFit(Matcher(lexicon, labels), Evidence({"a", "b"}, groups))

    def visible(group):
        return {row[0]: row[3] for row in cross_fit("胃癌顺铂腹水", group, 0).tolist()}

    assert visible("a") == {2: 0, 4: 3}
    assert visible("b") == {0: 1, 2: 2, 4: 1}
    assert len(cross_fit("胃癌顺铂腹水", "b", 1)) == 0

import pickle

import catalogue
import spacy
import srsly
from hypothesis import given, settings
from hypothesis import strategies as st

NLP = spacy.blank(
    "zh", config={"nlp": {"tokenizer": {"@tokenizers": "spacy-cner.CharTokenizer.v1"}}}
)


@settings(derandomize=True, deadline=None)
@given(st.text() | st.text("X_ \0\n胃𬌗"))
def test_each_character_is_a_token_whether_or_not_the_vocabulary_has_met_it(text):
    for _ in range(2):
        doc = NLP(text)
        assert [token.text for token in doc] == list(text)
        assert doc.text == text


def test_characters_met_in_a_memory_zone_or_by_another_vocabulary_are_met_again():
    nlp = pickle.loads(pickle.dumps(NLP))
    NLP("髌骨")
    with nlp.memory_zone():
        assert nlp("髌骨").text == "髌骨"
    assert nlp("髌骨").text == "髌骨"


def test_a_host_s_msgpack_codecs_count_from_when_they_are_registered(monkeypatch):
    def round_trip():
        return srsly.msgpack_loads(srsly.msgpack_dumps({"ward": 7}))

    assert round_trip() == {"ward": 7}
    with monkeypatch.context() as patch:
        patch.setattr(catalogue, "REGISTRY", catalogue.REGISTRY.copy())
        for answer in ("first", "second"):
            srsly.msgpack_decoders.register("host", func=lambda obj, chain, said=answer: said)
            assert round_trip() == answer
    assert round_trip() == {"ward": 7}

import zlib

import pytest
import spacy
from hypothesis import given, settings
from hypothesis import strategies as st
from spacy.tokens import Doc, DocBin, Span
from spacy.training import Corpus
from spacy.vocab import Vocab

from spacy_cner.corpus import Entity, Record, read_corpus
from spacy_cner.corpus.docbin import (
    FORMAT_KEY,
    GROUP_KEY,
    join_parts,
    pack_records,
    read_docbin,
    write_docbin,
)
from spacy_cner.corpus.tally import Tally
from spacy_cner.corpus.writing import write_corpus
from spacy_cner.errors import CnerError
from spacy_cner.pipeline.attributes import register_attributes

pytestmark = pytest.mark.slow

seeded = settings(derandomize=True, deadline=None, max_examples=80, database=None)
AWKWARD = '胃肺O0B-#,;|\\n"{[ \t\r\n\0\x0b\x85\u2028\u3000\ufeff𬌗'


@st.composite
def corpora(draw):
    records = []
    texts = st.text(
        st.sampled_from(AWKWARD) | st.characters(codec="utf-8"), min_size=1, max_size=12
    )
    for number, text in enumerate(draw(st.lists(texts, min_size=1, max_size=4))):
        ends = st.lists(st.integers(0, len(text)), min_size=2, max_size=2, unique=True).map(sorted)
        labels = st.sampled_from(["DRUG", "症状", "body part", "X-B", "PERSON"])
        entities = {Entity(*draw(ends), draw(labels)) for _ in range(draw(st.integers(0, 4)))}
        records.append(Record(str(number), text, f"patient {number // 2}", tuple(entities)))
    return records


def offsets(spans):
    return [Entity(span.start_char, span.end_char, span.label_) for span in spans]


@seeded
@given(corpora())
@pytest.mark.parametrize("suffix", [".spacy", ".bio", ".jsonl"])
def test_round_trip(tmp_path_factory, suffix, records):
    path = tmp_path_factory.getbasetemp() / f"round{suffix}"
    write_corpus(records, path, Tally())
    again, _ = read_corpus(path)
    assert [(r.text, r.entities) for r in again] == [
        (r.text, r.flat if suffix == ".bio" else r.entities) for r in records
    ]
    assert [r.group == again[0].group for r in again] == [r.group == "patient 0" for r in records]


@seeded
@given(corpora())
def test_spacy_reads_what_we_write(tmp_path_factory, records):
    path = tmp_path_factory.getbasetemp() / "ours.spacy"
    write_docbin(records, path)
    for doc, record in zip(DocBin().from_disk(path).get_docs(Vocab()), records, strict=True):
        assert [token.text_with_ws for token in doc] == list(record.text)
        assert doc.has_annotation("ENT_IOB", require_complete=True)
        assert offsets(doc.ents) == list(record.flat)
        assert offsets(doc.spans["entities"]) == list(record.entities)
        assert doc.user_data[GROUP_KEY] == record.group
        nested = offsets(doc.spans.get("cner", doc.ents))
        assert nested == sorted(nested, key=lambda e: (e.start, -e.end))
        assert sorted(nested) == [
            e for e in record.entities if any(o[0] <= e[0] and e[1] <= o[1] for o in record.flat)
        ]


@seeded
@given(corpora())
def test_flat_is_spacys_choice_of_the_longest(records):
    for record in records:
        doc = Doc(Vocab(), words=["x"] * len(record.text))
        longest = spacy.util.filter_spans(Span(doc, *entity[:3]) for entity in record.entities)
        assert list(record.flat) == [Entity(s.start, s.end, s.label_) for s in longest]


def test_training_sees_entities_as_published_and_their_group(tmp_path):
    entities = (Entity(1, 6, "DRUG"), Entity(7, 13, "LAB"))
    write_docbin([Record("1", "予 阿司匹林查CA 125", "patient 3", entities)], tmp_path / "a.spacy")
    [example] = Corpus(tmp_path / "a.spacy")(spacy.blank("zh"))
    assert [ent.text for ent in example.reference.ents] == [" 阿司匹林", "CA 125"]
    assert example.reference.user_data[GROUP_KEY] == "patient 3"


def test_fragments_survive_and_other_writers_count_what_they_cannot_hold(tmp_path):
    entities = (Entity(0, 4, "A", fragments=((0, 1), (3, 4))), Entity(2, 4, "A"), Entity(3, 4, "A"))
    records = [Record("1", "左、右肺", "g", entities)]
    write_docbin(records, tmp_path / "a.spacy")
    assert read_docbin(tmp_path / "a.spacy") == records
    for name, left_out in (("a.bio", 2), ("a.jsonl", 1)):
        write_corpus(records, tmp_path / name, tally := Tally())
        assert list(tally.remarks.values()) == [left_out]


@pytest.mark.parametrize("nested", [False, True])
def test_a_docbin_of_words_from_spacy(tmp_path, nested):
    words, spaces = ["查", "CA", "125", "左肺", "右肺"], [True, True, False, False, False]
    doc = Doc(Vocab(), words, spaces, ents=["O", "B-LAB", "I-LAB", "B-SITE", "B-SITE"])
    doc.spans["sc"] = [Span(doc, 3, 5, "BOTH"), *doc.ents * nested]
    doc.spans["sentences"] = [doc[:]]
    DocBin(docs=[doc, doc[:0].as_doc()]).to_disk(tmp_path / "corpus")
    [record], tally = read_corpus(tmp_path / "corpus")
    assert record.text == doc.text
    assert set(record.entities) == set(offsets(doc.spans["sc"] if nested else doc.ents))
    assert record.spans == {key: tuple(offsets(group)) for key, group in doc.spans.items()}
    assert tally.remarks == {"Records with no text, left out": 1}


RICH = Record(
    "ZY1",
    "无胃癌，予顺铂30mg",
    "patient 3",
    (
        Entity(1, 2, "ANATOMY"),
        Entity(1, 3, "DISEASE", 0.75, kb_id="C16.9", attributes=(("assertion", "absent"),)),
        Entity(5, 7, "DRUG", 0.5, attributes=(("details", {"dose": 30}), ("Planned", True))),
    ),
    spans={"values": (Entity(7, 11, "DOSE", kb_id="mg"),), "sc": ()},
    cats={"入院记录": 1.0, "出院记录": 0.0},
)


def test_codes_attributes_span_groups_and_categories_reach_spacy_and_come_back(cli, tmp_path):
    write_docbin([RICH], tmp_path / "a.spacy")
    cli("cner", "convert", tmp_path / "a.spacy", tmp_path / "b.spacy")
    assert read_docbin(tmp_path / "b.spacy") == [RICH]
    register_attributes()
    [doc] = DocBin().from_disk(tmp_path / "b.spacy").get_docs(Vocab())
    assert [(e.kb_id_, e._.confidence, e._.assertion, e._.details) for e in doc.ents] == [
        ("C16.9", 0.75, "absent", {}),
        ("", 0.5, None, {"dose": 30}),
    ]
    assert [span.kb_id_ for span in doc.spans["entities"]] == ["", "C16.9", ""]
    assert [span.text for span in doc.spans["values"]] == ["30mg"] and not doc.spans["sc"]
    assert doc.cats == RICH.cats
    DocBin(docs=[doc], store_user_data=True).to_disk(tmp_path / "c.spacy")
    assert read_docbin(tmp_path / "c.spacy") == [RICH]


def test_parts_with_different_columns_join_to_one_docbin(tmp_path):
    plain = Record("1", "胃癌", "g", (Entity(0, 1, "A"),), ("n", "n"))
    parts = [pack_records(records) for records in ([plain], [], [RICH, Record("3", "")])]
    join_parts(lambda: parts, tmp_path / "a.spacy")
    assert read_docbin(tmp_path / "a.spacy") == [plain, RICH, Record("3", "")]
    assert read_docbin(tmp_path / "a.spacy")[0].parts_of_speech == ("n", "n")
    join_parts(list, tmp_path / "empty.spacy")
    assert len(DocBin().from_disk(tmp_path / "empty.spacy")) == 0


def test_corrected_ents_win_over_old_spans_and_newer_formats_are_refused(tmp_path):
    path = tmp_path / "a.spacy"
    write_docbin([Record("1", "胃癌", "g", (Entity(0, 1, "ANATOMY"),))], path)
    [doc] = DocBin().from_disk(path).get_docs(Vocab())
    doc.ents = [Span(doc, 0, 2, "DISEASE")]
    DocBin(docs=[doc], store_user_data=True).to_disk(path)
    assert read_docbin(path) == [Record("1", "胃癌", "g", (Entity(0, 2, "DISEASE"),))]
    doc.user_data[FORMAT_KEY] += 1
    DocBin(docs=[doc], store_user_data=True).to_disk(path)
    with pytest.raises(CnerError, match="newer spacy-cner"):
        read_docbin(path)


@settings(seeded, max_examples=200)
@given(st.integers(0, 450), st.binary(max_size=2), st.booleans())
def test_a_damaged_docbin_gives_our_error_or_valid_records(tmp_path_factory, at, junk, inside):
    path = tmp_path_factory.getbasetemp() / "damaged.spacy"
    write_docbin([Record("1", "胃癌", "g", (Entity(0, 1, "A"),))], path)
    data = zlib.decompress(path.read_bytes()) if inside else path.read_bytes()
    data = data[:at] + junk + data[at + 1 :]
    path.write_bytes(zlib.compress(data) if inside else data)
    try:
        records, _ = read_corpus(path)
    except CnerError as error:
        assert str(path) in str(error)
    else:
        assert all(0 <= e.start < e.end <= len(r.text) for r in records for e in r.entities)

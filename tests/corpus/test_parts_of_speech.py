import pytest
import spacy
from spacy.tokens import Doc, DocBin

from spacy_cner.corpus import read_corpus


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ("胃癌 n B-DISEASE\n入院 v O\n", "nnvv"),
        ("胃\tn\tB-DISEASE\r\n癌\tn\tI-DISEASE\r\n入院\tv\tO\r\n", "nnvv"),
        ("胃癌 -X- _ B-DISEASE\n入院 -X- _ O\n", ""),
        ("胃癌 0 B-DISEASE\n入院 2 O\n", ""),
        ("1 胃癌 B-DISEASE\n2 入院 O\n", ""),
    ],
)
def test_a_second_column_of_tags_reaches_the_docbin(cli, tmp_path, lines, expected):
    (tmp_path / "a.bio").write_bytes(lines.encode())
    cli("cner", "convert", tmp_path / "a.bio", tmp_path / "a.spacy")
    (doc,) = DocBin().from_disk(tmp_path / "a.spacy").get_docs(spacy.blank("zh").vocab)
    assert (doc.text, "".join(token.tag_ for token in doc)) == ("胃癌入院", expected)


@pytest.mark.parametrize("attribute", ["tags", "pos"])
def test_a_docbins_own_tags_are_kept(tmp_path, attribute):
    tags = {attribute: ["NOUN", "VERB"]}
    doc = Doc(spacy.blank("zh").vocab, words=["胃癌", "来"], spaces=[True, False], **tags)
    DocBin(docs=[doc]).to_disk(tmp_path / "a.spacy")
    (record,), _ = read_corpus(tmp_path / "a.spacy")
    assert record.parts_of_speech == ("NOUN",) * 3 + ("VERB",)

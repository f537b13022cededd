import pytest

from spacy_cner.errors import CnerError
from spacy_cner.io.decoding import decode, read_text

NOTES = [
    "",
    "查：",
    "患者胃痛\r\n三天\n",
    "①T:36.5℃；②P:80次/分；③WBC 3.2×10^9/L↓；④Ⅲ°（++）",
    "a" * 20_000 + "腹痛",
    "# coding: latin-1\n腹痛，𬌗面",
]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gb18030"])
def test_notes_come_back_exactly(encoding):
    assert [decode(note.encode(encoding), None, "a") for note in NOTES] == NOTES


def test_a_named_encoding_overrides():
    assert decode("肝臟".encode("big5"), "big5", "a") == "肝臟"
    assert decode("腹痛 CT".encode("utf-16-le"), "utf-16-le", "a") == "腹痛 CT"


@pytest.mark.parametrize(
    ("data", "encoding", "message"),
    [
        ("CT 1".encode("utf-16-le"), None, "a.txt: not text.*--encoding"),
        (b"\x89PNG\xff\xff\xff", None, "a.txt: not text"),
        (b"ab" + "腹痛".encode("gbk"), "utf-8", "a.txt: byte 2 is not valid utf-8"),
        (b"a", "chinese-simplified", "not the name of a text encoding"),
        (b"a", "hex", "not the name of a text encoding"),
    ],
)
def test_what_is_not_text_is_refused(data, encoding, message):
    with pytest.raises(CnerError, match=message):
        decode(data, encoding, "a.txt")


def test_a_file_past_the_limit_is_refused_unread(tmp_path, monkeypatch):
    monkeypatch.setattr("spacy_cner.io.decoding.MAX_FILE_BYTES", 4)
    (tmp_path / "a").write_bytes(b"12345")
    with pytest.raises(CnerError, match="larger than"):
        read_text(tmp_path / "a")

"""Records as spaCy's DocBin, with one token a character."""

import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import srsly
from spacy.attrs import ENT_IOB, ENT_TYPE, ORTH
from spacy.tokens import Doc, DocBin, Span
from spacy.vocab import Vocab

from ..errors import CnerError
from .decoding import MAX_FILE_BYTES, read_bytes
from .output import replacing
from .record import Entity, Record
from .source import Source
from .tally import Tally

FORMAT = 1
SPANS_KEY = "entities"
GROUP_KEY = "cner_group"
ID_KEY = "cner_id"
FORMAT_KEY = "cner_format"
FRAGMENTS_KEY = "cner_fragments"
_INSIDE, _OUTSIDE, _BEGIN = 1, 2, 3


def _add(docbin: DocBin, vocab: Vocab, record: Record) -> None:
    """`DocBin.add`, less its nine string look-ups a token, which would take most of the time."""
    size = len(record.text)
    doc = Doc(vocab, words=list(record.text), spaces=[False] * size)
    doc.spans[SPANS_KEY] = [Span(doc, e.start, e.end, e.label) for e in record.entities]
    array = doc.to_array(docbin.attrs)
    iob, kind = array[:, docbin.attrs.index(ENT_IOB)], array[:, docbin.attrs.index(ENT_TYPE)]
    iob[:] = _OUTSIDE
    for start, end, label, _ in record.flat:
        iob[start:end], kind[start:end] = _INSIDE, vocab.strings[label]
        iob[start] = _BEGIN
    user_data = {FORMAT_KEY: FORMAT, ID_KEY: record.id, GROUP_KEY: record.group}
    if fragments := [(i, e.fragments) for i, e in enumerate(record.entities) if e.fragments]:
        user_data[FRAGMENTS_KEY] = fragments
    docbin.tokens.append(array)
    docbin.spaces.append(np.zeros((size, 1), dtype=bool))
    docbin.flags.append({"has_unknown_spaces": False})
    docbin.cats.append({})
    docbin.span_groups.append(doc.spans.to_bytes())
    docbin.user_data.append(srsly.msgpack_dumps(user_data))
    docbin.strings.update(record.text, (entity.label for entity in record.entities))


def write_docbin(records: Iterable[Record], path: Path) -> None:
    docbin, vocab = DocBin(attrs=[ORTH, ENT_IOB, ENT_TYPE], store_user_data=True), Vocab()
    for record in records:
        _add(docbin, vocab, record)
    with replacing(Path(path)) as draft:
        draft.write_bytes(docbin.to_bytes())


def _entities(spans: Iterable[Span], fragments: dict[int, tuple]) -> tuple[Entity, ...]:
    return tuple(
        Entity(span.start_char, span.end_char, span.label_, fragments.get(index, ()))
        for index, span in enumerate(spans)
    )


def _record(doc: Doc, name: str, tally: Tally) -> Record:
    data, text = doc.user_data, doc.text
    if data.get(FORMAT_KEY, FORMAT) > FORMAT:
        raise CnerError("it was written by a newer spacy-cner; upgrade to read it")
    name, ents = str(data.get(ID_KEY, name)), _entities(doc.ents, {})
    group = str(data.get(GROUP_KEY, name))
    key = SPANS_KEY if SPANS_KEY in doc.spans else "sc"
    others = sum(len(spans) for other, spans in doc.spans.items() if other != key)
    tally.remark("Spans under other keys of doc.spans, left out", others)
    spans = _entities(doc.spans.get(key, ()), dict(data.get(FRAGMENTS_KEY, ())))
    record = Record(name, text, group, spans)
    if [e[:3] for e in record.flat] == [e[:3] for e in ents]:
        return record
    if FORMAT_KEY in data:
        # Someone has corrected or predicted doc.ents since, and the spans are the old answers.
        tally.remark("Records whose doc.ents were changed, read from doc.ents alone", bool(spans))
        return Record(name, text, group, ents)
    return Record(name, text, group, tuple({*spans, *ents}))


def recognises(source: Source) -> bool:
    if source.path.suffix.lower() == ".spacy":
        return True
    with source.path.open("rb") as file:
        return file.read(2) == b"x\x9c"


def read(source: Source) -> Iterator[Record]:
    data = read_bytes(source.path)
    try:
        if len(zlib.decompressobj().decompress(data, MAX_FILE_BYTES + 1)) > MAX_FILE_BYTES:
            raise CnerError(f"it unpacks to over {MAX_FILE_BYTES >> 20:,} MB; split it into files")
        for number, doc in enumerate(DocBin().from_bytes(data).get_docs(Vocab()), 1):
            yield _record(doc, f"{source.name}:{number}", source.tally)
    except CnerError as cause:
        raise CnerError(f"{source.path}: {cause}.") from None
    except Exception:
        # spaCy, msgpack, numpy and zlib each have their own errors for damaged input.
        raise CnerError(f"{source.path}: not a spaCy DocBin, or a damaged one.") from None


def read_docbin(path: Path) -> list[Record]:
    path = Path(path)
    return list(read(Source(path, path.name, None, Tally())))

"""brat standoff: `X.txt` holds a note and `X.ann` its annotations."""

import re
from collections.abc import Iterator

from spacy_cner.corpus.offsets import Draft, Mark, as_annotated, offset, settle
from spacy_cner.corpus.record import Record
from spacy_cner.corpus.source import Source
from spacy_cner.corpus.tally import Invalid
from spacy_cner.io.decoding import filled_lines

_ENTITY = re.compile(r"T\S*\s+(\S+) +(\d+ \d+(?:; ?\d+ \d+)*)(?:[\t ](.*))?", re.IGNORECASE)
_OTHER = re.compile(r"(?:[REAMN#]\w*|\*)\s", re.IGNORECASE)


def recognises(source: Source) -> bool:
    return source.path.suffix.lower() == ".ann"


def _mark(line: str, where: str) -> Mark:
    match = _ENTITY.fullmatch(line)
    if match is None:
        raise Invalid("not a brat annotation such as `T1<tab>Drug 0 4<tab>mention`")
    pairs = (pair.split() for pair in match[2].split(";"))
    pieces = tuple((offset(start), offset(end)) for start, end in pairs)
    if len(pieces) > 1 and any(start >= end for start, end in pieces):
        raise Invalid("an entity has an empty fragment")
    fragments = tuple(sorted(pieces)) if len(pieces) > 1 else ()
    start, end = min(pieces)[0], max(end for _, end in pieces)
    return Mark(start, end, match[1], (match[3] or "").strip() or None, fragments, where)


def read(source: Source) -> Iterator[Record]:
    text = source.companion(source.path.with_suffix(".txt"))
    marks = []
    for number, line in filled_lines(source.text):
        if _OTHER.match(line):
            source.tally.remark("brat relations, events, attributes and comments left out")
            continue
        try:
            marks.append(_mark(line.strip(), source.where(number)))
        except Invalid as cause:
            source.tally.reject(source.where(number), cause)
            return
    text = as_annotated(text, marks, source.tally, inclusive=False)
    note = Draft(str(source.path), source.name, text, source.name, marks)
    yield from settle([note], source.tally, inclusive=False)

"""Writing records in the format that the file's extension names."""

from collections.abc import Sequence
from pathlib import Path

from spacy_cner.corpus.docbin import write_docbin
from spacy_cner.corpus.formats import bio, doccano, inline, label_studio
from spacy_cner.corpus.memory import no_cycle_collection
from spacy_cner.corpus.record import Record
from spacy_cner.corpus.tally import Tally
from spacy_cner.errors import CnerError
from spacy_cner.io.atomic import replacing

_TEXT_WRITERS = {
    ".bio": bio.write,
    ".jsonl": doccano.write,
    ".json": label_studio.write,
    ".txt": inline.write,
}


def check_name(path: Path) -> None:
    if path.suffix.lower() not in (".spacy", *_TEXT_WRITERS):
        raise CnerError(
            f"{path}: end the name in .spacy (DocBin), .bio, .jsonl (doccano), "
            ".json (Label Studio) or .txt (inline)."
        )


@no_cycle_collection()
def write_corpus(
    records: Sequence[Record], path: Path, tally: Tally, *, overwrite: bool = True
) -> None:
    """Write whole or not at all, counting in `tally` what the format cannot hold."""
    check_name(path)
    if not (write := _TEXT_WRITERS.get(path.suffix.lower())):
        remark_on_overlaps(records, tally)
        write_docbin(records, path, overwrite=overwrite)
        return
    extras = sum(
        bool(r.cats or any(r.spans.values()) or any(e.kb_id or e.attributes for e in r.entities))
        for r in records
    )
    tally.remark("Records whose codes, attributes, span groups or categories need .spacy", extras)
    with (
        replacing(path, overwrite=overwrite) as draft,
        draft.open("w", encoding="utf-8", newline="") as file,
    ):
        file.writelines(write(records, tally))


def remark_on_overlaps(records: Sequence[Record], tally: Tally) -> None:
    count = sum(len(record.entities) - len(record.nested) for record in records)
    tally.remark("Entities that cross another or are in pieces, kept but not learned", count)

"""The notes to choose from: a sample of an archive of any size."""

import heapq
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from hashlib import sha256

from spacy_cner.corpus.groups import patient_group
from spacy_cner.corpus.record import Record
from spacy_cner.io.notes import Item, Note, Reject

_REJECTS_KEPT = 5


@dataclass
class Pool:
    """The sample, and counts of the archive's notes. `first_rejects` are of the `rejected`."""

    notes: list[Record] = field(default_factory=list)
    read: int = 0
    labelled: int = 0
    too_long: int = 0
    rejected: int = 0
    first_rejects: list[Reject] = field(default_factory=list)


def _key(text: str) -> int:
    return int.from_bytes(sha256("".join(text.split()).encode()).digest()[:8])


def _record(note: Note) -> Record:
    group = patient_group(note.patient) if note.patient else ""
    # By number, since the name of a file or a sheet may be a patient's.
    return Record(note.id, note.text, group, place=f"row {note.row}")


def sample(
    items: Iterable[Item], size: int, max_length: int, labelled: Collection[str] = ()
) -> Pool:
    """At most `size` distinct notes that are not `labelled`, holding no others in memory.

    They are those with the highest hashes, so the order of the archive does not matter.
    """
    pool, done = Pool(), set(map(_key, labelled))
    kept: dict[int, Note] = {}
    keys: list[int] = []
    for item in items:
        pool.read += 1
        if isinstance(item, Reject):
            pool.rejected += 1
            if pool.rejected <= _REJECTS_KEPT:
                pool.first_rejects.append(item)
        elif len(item.text) > max_length:
            pool.too_long += 1
        elif (key := _key(item.text)) in done:
            pool.labelled += 1
        elif key not in kept and item.text.strip():
            kept[key] = item
            heapq.heappush(keys, key)
            if len(keys) > size:
                del kept[heapq.heappop(keys)]
    pool.notes = [_record(kept[key]) for key in sorted(keys)]
    return pool

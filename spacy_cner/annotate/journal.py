"""The finished batches of a run, kept so that the same command can continue it."""

import sqlite3
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import NamedTuple

import srsly

from spacy_cner.errors import CnerError
from spacy_cner.io.notes import Reject

FORMAT_VERSION = 2


class Finished(NamedTuple):
    """A batch's share of the output, ready to be joined to the others."""

    number: int
    digest: str
    notes: int
    entities: int
    inner: int  # of those entities
    rejects: list[Reject]
    part: bytes


class Journal:
    """An SQLite file: a batch is in it whole or not at all, and one run has it at a time."""

    def __init__(self, path: Path) -> None:
        self._db = sqlite3.connect(path, timeout=0, isolation_level=None)
        try:
            self._prepare(path)
        except BaseException:
            self.close()
            raise

    def _prepare(self, path: Path) -> None:
        try:
            # With an exclusive lock the write-ahead log needs no shared memory, so it works on a
            # network drive. A power cut may lose the latest batches, which are then done again.
            self._db.executescript(
                "PRAGMA locking_mode=EXCLUSIVE; PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL;"
            )
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
                raise CnerError(f"Another run is using {path.parent}.") from None
            raise
        if self._db.execute("PRAGMA user_version").fetchone()[0] not in (0, FORMAT_VERSION):
            raise CnerError(f"{path.parent} is from another version. Delete it to start again.")
        self._db.executescript(
            f"""PRAGMA user_version={FORMAT_VERSION};
            CREATE TABLE IF NOT EXISTS batches (
                number INTEGER PRIMARY KEY, digest TEXT, notes INTEGER, entities INTEGER,
                inner_entities INTEGER, rejected INTEGER, rejects BLOB, part BLOB);"""
        )

    def close(self) -> None:
        self._db.close()

    def add(self, batch: Finished) -> None:
        rejects = srsly.msgpack_dumps(batch.rejects)
        row = (*batch[:5], len(batch.rejects), rejects, batch.part)
        self._db.execute("INSERT INTO batches VALUES (?, ?, ?, ?, ?, ?, ?, ?)", row)

    def digest(self, number: int) -> str | None:
        """The digest of a finished batch's input, or None if it is still to do."""
        row = self._db.execute("SELECT digest FROM batches WHERE number = ?", [number]).fetchone()
        return row[0] if row else None

    def has_from(self, number: int) -> bool:
        query = "SELECT 1 FROM batches WHERE number >= ? LIMIT 1"
        return self._db.execute(query, [number]).fetchone() is not None

    def discard_from(self, number: int) -> None:
        self._db.execute("DELETE FROM batches WHERE number >= ?", [number])

    def totals(self) -> tuple[int, ...]:
        """Notes annotated, entities found, those of them that are inner, and notes rejected."""
        sums = "total(notes), total(entities), total(inner_entities), total(rejected)"
        return tuple(map(int, self._db.execute(f"SELECT {sums} FROM batches").fetchone()))

    def parts(self) -> Iterator[bytes]:
        return self._column("part")

    def rejects(self) -> Iterator[Reject]:
        for rejects in self._column("rejects"):
            yield from map(Reject._make, srsly.msgpack_loads(rejects))

    def _column(self, name: str) -> Iterator[bytes]:
        # A query for each batch: one left open by a failed writer would keep the file locked.
        for number in count():
            rows = self._db.execute(
                f"SELECT {name} FROM batches WHERE number = ?", [number]
            ).fetchall()
            if not rows:
                return
            yield rows[0][0]

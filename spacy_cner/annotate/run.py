"""One run over an archive: read, annotate what the journal lacks, and publish."""

import errno
import hashlib
import sqlite3
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import srsly

from spacy_cner import __version__
from spacy_cner.annotate.batches import MAX_LENGTH, batched, screen
from spacy_cner.annotate.fields import Fields
from spacy_cner.annotate.journal import Journal
from spacy_cner.annotate.output import Output
from spacy_cner.annotate.workers import Job, Task, run_tasks
from spacy_cner.annotate.writers import Writer, write_rejects, writer_for
from spacy_cner.errors import CnerError
from spacy_cner.io.notes import Columns, Item, Note, read_notes
from spacy_cner.io.rows import Source
from spacy_cner.pipeline.loading import fingerprint, locate


@dataclass
class Summary:
    """Counts for the whole output, batches from before an interruption included.

    `inner` counts the entities that lie inside another, and `repeated` the notes whose id an
    earlier note has.
    """

    notes: int
    entities: int
    inner: int
    rejected: int
    repeated: int
    rejects_file: Path | None


def annotate_archive(
    model: str | Path,
    source: Source,
    out: Path,
    *,
    columns: Columns = Columns(),  # noqa: B008
    fields: Fields = Fields(),  # noqa: B008
    linkers: Sequence[str | Path] = (),
    processes: int | None = None,
    max_length: int = MAX_LENGTH,
    overwrite: bool = False,
    progress: Callable[[int], object] = lambda notes: None,
) -> Summary:
    """Annotate `source` into `out`. `progress` gets the size of each newly finished batch."""
    writer = writer_for(out, fields, columns)
    output = Output(out, overwrite=overwrite)
    output.check_input(source.path)
    output.check_free()
    models = [fingerprint(locate(pipeline)) for pipeline in (model, *linkers)]
    settings = repr([__version__, models, fields, columns.keep, bool(columns.patient)])
    ids = array("q")  # Hashes, which take far less memory than the ids.
    items = (screen(item, max_length) for item in read_notes(source, columns))
    with _journal_of(output) as journal:
        tasks = _unfinished(batched(_counted(items, ids, writer, out)), settings, journal, output)
        with closing(run_tasks(tasks, Job(model, tuple(linkers), writer), processes)) as batches:
            for count, batch in enumerate(batches):
                journal.add(batch)
                if count == 0:
                    output.set_aside()
                progress(batch.notes + len(batch.rejects))
        notes, entities, inner, rejected = journal.totals()
        files: dict[Path, Callable[[Path], None]] = {}
        if rejected:  # First, so that a result never stands without the list of what it lacks.
            files[output.rejects] = lambda draft: write_rejects(journal.rejects(), draft)
        output.publish(files | {out: lambda draft: writer.join(journal.parts, draft)})
    (hashes := np.asarray(ids)).sort()
    repeated = int(np.count_nonzero(hashes[1:] == hashes[:-1]))
    return Summary(notes, entities, inner, rejected, repeated, output.rejects if rejected else None)


def _counted(items: Iterable[Item], ids: array[int], writer: Writer, out: Path) -> Iterator[Item]:
    """Collect the notes' ids, and stop as soon as the input outgrows the output's format."""
    characters = 0
    for item in items:
        if isinstance(item, Note):
            ids.append(hash(item.id))
            characters += len(item.text)
            if writer.max_characters and characters > writer.max_characters:
                raise CnerError(
                    f"A {out.suffix} file holds {writer.max_characters:,} characters of notes, "
                    f"which the input passes at row {item.row}. Split it, or write JSON Lines."
                )
        yield item


def _unfinished(
    batches: Iterable[list[Item]], settings: str, journal: Journal, output: Output
) -> Iterator[Task]:
    """The batches to annotate. The others are read too, to be sure that they are the same."""

    def start_again(number: int) -> None:
        if not output.overwrite:
            raise CnerError(
                f"{output.work} holds work on other input, or with another model or options. "
                "Repeat the first command to continue it, or pass --overwrite to replace it."
            )
        journal.discard_from(number)

    number = -1
    for number, batch in enumerate(batches):
        digest = hashlib.sha256(srsly.msgpack_dumps([settings, batch])).hexdigest()
        known = journal.digest(number)
        if known != digest:
            if known is not None:
                start_again(number)
            yield Task(number, digest, batch)
    if journal.has_from(number + 1):
        start_again(number + 1)


@contextmanager
def _journal_of(output: Output) -> Iterator[Journal]:
    """Open the journal, and remove it after success or when it holds nothing worth keeping."""
    output.work.mkdir(0o700, parents=True, exist_ok=True)
    keep = True
    try:
        with closing(Journal(output.journal)) as journal:
            try:
                yield journal
                keep = False
            except BaseException:
                keep = journal.has_from(0) or any(output.work.glob("*.previous"))
                raise
    except (sqlite3.Error, OSError) as error:
        if isinstance(error, OSError) and error.errno not in _NO_ROOM:
            raise
        raise CnerError(
            f"Cannot write in {output.work}: {error}. "
            "If the disk is full, make room; the same command then continues the run."
        ) from None
    finally:
        if not keep:
            output.remove_work()


_NO_ROOM = (errno.ENOSPC, getattr(errno, "EDQUOT", errno.ENOSPC), errno.EFBIG)

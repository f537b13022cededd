"""Annotating batches on several processes.

Each worker has a pipe of its own, so the death of either side is an end of file to the other.
The standard pools share one queue, and hang when a worker is killed while it writes to it.
"""

import gc
import multiprocessing
import os
import signal
import sys
from collections.abc import Generator, Iterator
from contextlib import contextmanager, nullcontext, suppress
from itertools import chain, islice
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import Any, NamedTuple

from spacy.language import Language

from spacy_cner.annotate.entities import annotate_batch
from spacy_cner.annotate.journal import Finished
from spacy_cner.annotate.writers import Writer
from spacy_cner.errors import CnerError
from spacy_cner.io.notes import Item, Note, Reject
from spacy_cner.network.threads import one_thread
from spacy_cner.pipeline.loading import load

# Workers must each import spaCy, which takes as long as annotating this many batches.
_FEW_BATCHES = 8


class Job(NamedTuple):
    """What is the same for every batch."""

    model: str | Path
    linkers: tuple[str | Path, ...]
    writer: Writer

    def load(self) -> Language:
        nlp = load(self.model, self.linkers)
        self.writer.fields.check_attributes()
        return nlp


class Task(NamedTuple):
    number: int
    digest: str
    items: list[Item]


def run_tasks(tasks: Iterator[Task], job: Job, processes: int | None) -> Generator[Finished]:
    """Yield batches as they finish, in any order. Closing the generator ends the workers.

    With no number of `processes`, each core gets one, but a few batches go to this one's threads.
    """
    workers = processes or os.process_cpu_count() or 1
    if sys.platform == "win32":
        workers = min(workers, 61)  # Windows waits on no more handles at once.
    few = 1 if processes else _FEW_BATCHES
    first = list(islice(tasks, max(workers, few + 1)))
    tasks = chain(first, tasks)
    if workers > 1 and len(first) > few:
        yield from _run_on_workers(tasks, job, min(workers, len(first)))
    elif first:
        with one_thread() if processes else nullcontext():
            nlp = job.load()
            yield from (_run(task, nlp, job.writer) for task in tasks)


def _run(task: Task, nlp: Language, writer: Writer) -> Finished:
    notes, rejects = [], []
    try:
        for result in annotate_batch(nlp, task.items, writer.fields):
            if isinstance(result, Reject):
                rejects.append(result)
            elif cause := writer.fault(result):
                rejects.append(Reject(result.note.id, result.note.place, cause))
            else:
                notes.append(result)
        part = writer.render(notes)
    except MemoryError:
        raise CnerError(f"Out of memory{_where(task)}. {_ADVICE}") from None
    except (TypeError, ValueError) as error:  # Its message may quote the patient's text.
        cause = f"cannot be written ({type(error).__name__})"
        raise CnerError(f"A value that the pipeline set{_where(task)} {cause}.") from None
    keys = [key for note in notes for key in note.span_keys]
    if task.number == 0 and notes and (message := writer.fields.lacks_spans(keys)):
        raise CnerError(message)
    entities = sum(len(note.ents) for note in notes)
    inner = sum(ent["inside"] is not None for note in notes for ent in note.ents)
    return Finished(task.number, task.digest, len(notes), entities, inner, rejects, part)


_ADVICE = "If memory is short, lower --processes or --max-length."


def _where(task: Task | None) -> str:
    # By number, since the name of a file or a sheet may be a patient's.
    rows = [item.row for item in task.items if isinstance(item, Note)] if task else []
    return f" between rows {rows[0]} and {rows[-1]}" if rows else ""


def _serve(pipe: Connection, job: Job) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle.
    with suppress(EOFError, ConnectionError), one_thread():
        try:
            nlp = job.load()
            gc.freeze()  # What is loaded stays, so the cycle collector need not scan it.
            pipe.send(None)
            while True:
                pipe.send(_run(pipe.recv(), nlp, job.writer))
        except (CnerError, OSError) as error:
            pipe.send(error)


class _Worker:
    def __init__(self, job: Job) -> None:
        # Spawned everywhere: Windows cannot fork, and torch's threads do not survive one.
        context = multiprocessing.get_context("spawn")
        self.pipe, theirs = context.Pipe()
        self.process = context.Process(target=_serve, args=(theirs, job), daemon=True)
        self.task: Task | None = None
        self.process.start()
        theirs.close()

    def send(self, task: Task) -> None:
        self.task = task
        with self._watched():
            self.pipe.send(task)

    def receive(self) -> Finished | None:
        """The finished batch; None the first time, which says that the pipeline has loaded."""
        with self._watched():
            reply = self.pipe.recv()
        if isinstance(reply, Exception):
            raise reply
        return reply

    @contextmanager
    def _watched(self) -> Iterator[None]:
        try:
            yield
        except EOFError, OSError:
            self.process.join(5)
            code = self.process.exitcode
            raise CnerError(
                f"A worker process died (exit code {code}){_where(self.task)}. {_ADVICE}"
            ) from None

    def stop(self) -> None:
        self.process.kill()
        self.process.join()
        self.pipe.close()


def _run_on_workers(tasks: Iterator[Task], job: Job, processes: int) -> Iterator[Finished]:
    workers: dict[Any, _Worker] = {}
    try:
        for _ in range(processes):
            worker = _Worker(job)
            workers[worker.pipe] = worker
        upcoming = next(tasks, None)
        while upcoming or any(worker.task for worker in workers.values()):
            for pipe in wait(list(workers)):
                worker = workers[pipe]
                finished = worker.receive()
                # The worker gets its next batch before this one is saved or another is read.
                if upcoming:
                    worker.send(upcoming)
                else:
                    workers.pop(pipe).stop()
                if finished:
                    yield finished
                upcoming = next(tasks, None)
    finally:
        for worker in workers.values():
            worker.stop()

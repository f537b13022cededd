"""Annotating batches on several processes.

Each worker has a pipe of its own, so the death of either side is an end of file to the other.
The standard pools share one queue, and hang when a worker is killed while it writes to it.
"""

import multiprocessing
import signal
import sys
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager, suppress
from itertools import chain, islice
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import Any, NamedTuple

from spacy.language import Language

from spacy_cner.annotate.entities import Annotated, annotate_batch
from spacy_cner.annotate.journal import Finished
from spacy_cner.errors import CnerError
from spacy_cner.io.notes import Item, Reject
from spacy_cner.network.threads import one_thread
from spacy_cner.pipeline.loading import load

Render = Callable[[list[Annotated]], bytes]


class Task(NamedTuple):
    number: int
    digest: str
    items: list[Item]


def run_tasks(
    tasks: Iterator[Task], model: str | Path, render: Render, processes: int
) -> Generator[Finished]:
    """Yield batches as they finish, in any order. Closing the generator ends the workers."""
    if sys.platform == "win32":
        processes = min(processes, 61)  # Windows waits on no more handles at once.
    first = list(islice(tasks, processes))
    tasks = chain(first, tasks)
    if len(first) > 1:
        yield from _run_on_workers(tasks, model, render, len(first))
    elif first:
        with one_thread():
            nlp = load(model)
            yield from (_run(task, nlp, render) for task in tasks)


def _run(task: Task, nlp: Language, render: Render) -> Finished:
    try:
        results = annotate_batch(nlp, task.items)
    except MemoryError:
        raise CnerError(f"Out of memory{_where(task)}. {_ADVICE}") from None
    notes = [result for result in results if isinstance(result, Annotated)]
    rejects = [result for result in results if isinstance(result, Reject)]
    entities = sum(len(note.ents) for note in notes)
    return Finished(task.number, task.digest, len(notes), entities, rejects, render(notes))


_ADVICE = "If memory is short, lower --processes or --max-length."


def _where(task: Task | None) -> str:
    return f" between {task.items[0].place} and {task.items[-1].place}" if task else ""


def _serve(pipe: Connection, model: str | Path, render: Render) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle.
    with suppress(EOFError, ConnectionError), one_thread():
        try:
            nlp = load(model)
            pipe.send(None)
            while True:
                pipe.send(_run(pipe.recv(), nlp, render))
        except (CnerError, OSError) as error:
            pipe.send(error)


class _Worker:
    def __init__(self, model: str | Path, render: Render) -> None:
        # Spawned everywhere: Windows cannot fork, and torch's threads do not survive one.
        context = multiprocessing.get_context("spawn")
        self.pipe, theirs = context.Pipe()
        self.process = context.Process(target=_serve, args=(theirs, model, render), daemon=True)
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


def _run_on_workers(
    tasks: Iterator[Task], model: str | Path, render: Render, processes: int
) -> Iterator[Finished]:
    workers: dict[Any, _Worker] = {}
    try:
        for _ in range(processes):
            worker = _Worker(model, render)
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

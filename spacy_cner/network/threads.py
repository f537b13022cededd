"""Cores share out windows, never the inside of a step.

With another process busy, a small product split over two threads runs many times slower than on
one, and a forked child hangs in a thread pool that its parent has used.
"""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import chain, islice
from multiprocessing import parent_process

import torch


@contextmanager
def one_thread() -> Iterator[None]:
    """Run torch on the calling thread alone, then restore the host's setting."""
    setting = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(setting)


def thread_map[In, Out](function: Callable[[In], Out], items: Iterable[In]) -> Iterator[Out]:
    """`map`, in order, on as many threads as the host lets torch use, a few items ahead."""
    setting = torch.get_num_threads()
    # In a child of `nlp.pipe(n_process=...)` the other cores belong to its siblings.
    workers = 1 if parent_process() else setting
    items = iter(items)
    head = list(islice(items, workers))
    if len(head) < 2:
        for item in chain(head, items):
            with one_thread():
                result = function(item)
            yield result
        return

    def work(item: In) -> Out:
        torch.get_num_threads()  # a thread's first call resets its count, so it goes first
        torch.set_num_threads(1)
        try:
            return function(item)
        finally:
            # The last setting made on any thread is the one that new threads start with.
            torch.set_num_threads(setting)

    with ThreadPoolExecutor(workers) as pool:
        yield from pool.map(work, chain(head, items), buffersize=2 * workers)

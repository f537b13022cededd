"""Cores share out windows, never the inside of a step.

With another process busy, a small product split over two threads runs many times slower than on
one, and a forked child hangs in a thread pool that its parent has used.
"""

import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import chain, islice
from multiprocessing import parent_process

import torch

# torch starts a new thread with the last setting made on any thread, which may be our 1. So the
# host's setting is read only while no thread is inside `one_thread`, and is kept here for all.
_lock = threading.Lock()
_inside: dict[int, int] = {}  # the setting to restore, by thread


@contextmanager
def one_thread() -> Iterator[None]:
    """Run torch on the calling thread alone, then restore the host's setting."""
    thread = threading.get_ident()
    if thread in _inside:
        yield
        return
    with _lock:
        own = torch.get_num_threads()  # a thread's first call resets its count, so it goes first
        _inside[thread] = next(iter(_inside.values()), own)
        torch.set_num_threads(1)
    try:
        yield
    finally:
        with _lock:
            torch.set_num_threads(_inside.pop(thread))


def thread_map[In, Out](
    function: Callable[[In], Out], items: Iterable[In], *, borrow: bool = False
) -> Iterator[Out]:
    """`map`, in order, on as many threads as the host lets torch use, a few items ahead.

    Inside `one_thread` it starts none, unless it may `borrow` those that the caller set aside.
    """
    with _lock:
        if borrow and list(_inside) == [threading.get_ident()]:
            workers = next(iter(_inside.values()))
        else:
            workers = 1 if _inside else torch.get_num_threads()
    # In a child of `nlp.pipe(n_process=...)` the other cores belong to its siblings.
    workers = 1 if parent_process() else workers
    work, items = one_thread()(function), iter(items)
    head = list(islice(items, workers))
    if len(head) < 2:
        yield from map(work, chain(head, items))
        return
    with ThreadPoolExecutor(workers) as pool:
        yield from pool.map(work, chain(head, items), buffersize=2 * workers)

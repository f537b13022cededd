"""The `spacy cner` command group."""

import gc
import io
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import wraps
from pathlib import Path
from typing import Any

import typer
from spacy import require_gpu
from spacy.cli import app

from spacy_cner.errors import CnerError
from spacy_cner.io.paths import inherit_privacy, private_as_inputs

cner = typer.Typer(help="Chinese clinical named entity recognition.", no_args_is_help=True)
app.add_typer(cner, name="cner")


def _unquoted(value: Any) -> Any:
    """On Windows `spacy project` passes on the quotes that project.yml puts around a path."""
    if isinstance(value, str | Path) and len(text := str(value)) > 1 and text[0] == text[-1] == '"':
        return type(value)(text[1:-1])
    return value


def use_gpu(gpu_id: int) -> None:
    """A negative number leaves the work on the CPU."""
    if gpu_id >= 0:
        try:
            require_gpu(gpu_id)
        except (ValueError, RuntimeError) as error:
            raise CnerError(f"--gpu-id {gpu_id}: {error}") from None


def _print_any_character() -> None:
    """A console or pipe that lacks a character, as cp1252 lacks Chinese, gets its escape."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper) and stream.errors in ("strict", "surrogateescape"):
            stream.reconfigure(errors="backslashreplace")


@contextmanager
def _unwinding_on_signals() -> Iterator[None]:
    """End by an exception, which removes drafts, where the default would leave them behind."""
    with ExitStack() as restore:
        if threading.current_thread() is threading.main_thread():
            for name in ("SIGTERM", "SIGHUP", "SIGBREAK"):
                number = getattr(signal, name, None)
                if number and signal.getsignal(number) == signal.SIG_DFL:  # Not under nohup.
                    signal.signal(number, lambda number, frame: sys.exit(128 + number))
                    restore.callback(signal.signal, number, signal.SIG_DFL)
        yield


@contextmanager
def _sparing_imports() -> Iterator[None]:
    """Keep the cycle collector off spaCy's and torch's objects, which take it a while to scan."""
    gc.freeze()
    try:
        yield
    finally:
        gc.unfreeze()


def command(name: str, **options: Any) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Register a command whose input and file errors end in one message and exit status 1.

    What it writes is as private as the most private path that it is given.
    """

    def register(function: Callable[..., None]) -> Callable[..., None]:
        @wraps(function)
        def run(*args: Any, **kwargs: Any) -> None:
            kwargs = {name: _unquoted(value) for name, value in kwargs.items()}
            try:
                with _unwinding_on_signals(), private_as_inputs(), _sparing_imports():
                    for value in kwargs.values():
                        for path in value if isinstance(value, list) else [value]:
                            if isinstance(path, Path):
                                inherit_privacy(path)
                    function(*args, **kwargs)
            except (CnerError, OSError) as error:
                print(f"Error: {error}", file=sys.stderr)
                raise typer.Exit(1) from None

        return cner.command(name, **options)(run)

    return register


cner.callback()(_print_any_character)

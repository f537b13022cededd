"""The `spacy cner` command group."""

import sys
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import typer
from spacy import require_gpu
from spacy.cli import app

from spacy_cner.errors import CnerError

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


def command(name: str, **options: Any) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Register a command whose input and file errors end in one message and exit status 1."""

    def register(function: Callable[..., None]) -> Callable[..., None]:
        @wraps(function)
        def run(*args: Any, **kwargs: Any) -> None:
            try:
                function(*args, **{name: _unquoted(value) for name, value in kwargs.items()})
            except (CnerError, OSError) as error:
                print(f"Error: {error}", file=sys.stderr)
                raise typer.Exit(1) from None

        return cner.command(name, **options)(run)

    return register

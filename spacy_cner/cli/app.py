"""The `spacy cner` command group."""

import sys
from collections.abc import Callable
from functools import wraps
from typing import Any

import typer
from spacy.cli import app

from ..errors import CnerError

cner = typer.Typer(help="Chinese clinical named entity recognition.", no_args_is_help=True)
app.add_typer(cner, name="cner")


def command(name: str, **options: Any) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Register a command whose input and file errors end in one message and exit status 1."""

    def register(function: Callable[..., None]) -> Callable[..., None]:
        @wraps(function)
        def run(*args: Any, **kwargs: Any) -> None:
            try:
                function(*args, **kwargs)
            except (CnerError, OSError) as error:
                print(f"Error: {error}", file=sys.stderr)
                raise typer.Exit(1) from None

        return cner.command(name, **options)(run)

    return register

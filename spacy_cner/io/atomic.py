"""Writing whole or not at all."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from spacy_cner.errors import CnerError


@contextmanager
def _scratch(beside: Path) -> Iterator[Path]:
    beside.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".cner-", dir=beside.parent) as folder:
        yield Path(folder)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A file to write, which becomes `path` if the block ends well."""
    if path.is_dir():
        raise CnerError(f"{path} is a folder. Name a file to write.")
    with _scratch(path) as scratch:
        yield scratch / path.name
        (scratch / path.name).replace(path)


@contextmanager
def replacing_files(folder: Path) -> Iterator[Path]:
    """A folder to fill, whose files all enter `folder`, or none. Its other files stay."""
    folder = folder.resolve()
    with _scratch(folder) as scratch, ExitStack() as undo:
        new = scratch / "new"
        new.mkdir()
        yield new
        if not folder.exists():
            new.rename(folder)
            return
        for file in sorted(new.iterdir()):
            target, old = folder / file.name, scratch / file.name
            if target.is_dir():
                raise CnerError(f"{target} is a folder, where a file must be written.")
            if target.exists():
                target.replace(old)
                undo.callback(old.replace, target)
            file.replace(target)
            undo.callback(target.unlink)
        undo.pop_all()


@contextmanager
def replacing_folder(folder: Path) -> Iterator[Path]:
    """A folder to fill, which takes the place of `folder` if the block ends well."""
    with _scratch(folder) as scratch, ExitStack() as undo:
        (scratch / "new").mkdir()
        yield scratch / "new"
        if folder.exists():
            undo.callback(folder.rename(scratch / "old").rename, folder)
        (scratch / "new").rename(folder)
        undo.pop_all()

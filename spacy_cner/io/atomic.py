"""Writing whole or not at all.

Drafts lie in a folder that only their owner can enter, and which goes however the block ends.
What replaces a private file or folder is as private.
"""

import os
import stat
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from spacy_cner.errors import CnerError
from spacy_cner.io.paths import closed_bits, exists, is_dir, mode_of, umask


def check_free(path: Path, *, overwrite: bool) -> None:
    """Refuse to write a file where a folder is, or, unless `overwrite`, where a file is."""
    if is_dir(path):
        raise CnerError(f"{path} is a folder. Name a file to write.")
    if not overwrite and exists(path):
        raise CnerError(f"{path} exists. Choose another name, or pass --overwrite.")


def _finish(draft: Path, target: Path) -> None:
    """Give a draft its permissions, and put it on the disk before it takes its target's name."""
    mode = mode_of(draft)
    if stat.S_ISREG(mode) and mode & stat.S_IWUSR:
        with draft.open("r+b") as file:
            os.fsync(file.fileno())
    # The umask may have narrowed since the draft was begun, as more input was read.
    closed = umask() | closed_bits(mode_of(target) or 0o777)
    if mode & closed:
        draft.chmod(stat.S_IMODE(mode) & ~closed)


@contextmanager
def _scratch(beside: Path) -> Iterator[Path]:
    beside.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".cner-", dir=beside.parent) as folder:
        yield Path(folder)


@contextmanager
def replacing(path: Path, *, overwrite: bool = True, work: Path | None = None) -> Iterator[Path]:
    """A file to write, which becomes `path` if the block ends well.

    It is drafted beside `path`, or in the folder `work`, which must be on the same disk.
    """
    check_free(path, overwrite=overwrite)
    with _scratch(work / path.name if work else path) as scratch:
        yield (draft := scratch / path.name)
        _finish(draft, path)
        check_free(path, overwrite=overwrite)
        draft.replace(path)


@contextmanager
def replacing_files(folder: Path) -> Iterator[Path]:
    """A folder to fill, whose files all enter `folder`, or none. Its other files stay."""
    folder = folder.resolve()
    with _scratch(folder) as scratch, ExitStack() as undo:
        new = scratch / "new"
        new.mkdir()
        yield new
        for file in new.iterdir():
            _finish(file, folder / file.name)
        if not exists(folder):
            _finish(new, folder)
            new.rename(folder)
            return
        for file in sorted(new.iterdir()):
            target, old = folder / file.name, scratch / file.name
            if is_dir(target):
                raise CnerError(f"{target} is a folder, where a file must be written.")
            if exists(target):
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
        _finish(scratch / "new", folder)
        if exists(folder):
            undo.callback(folder.rename(scratch / "old").rename, folder)
        (scratch / "new").rename(folder)
        undo.pop_all()

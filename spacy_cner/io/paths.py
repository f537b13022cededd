"""Looking at files: what is there, what it is called, and who may read it.

`Path.exists`, `is_file` and `is_dir` answer False for a path that the user may not look at, so
an input would be called missing, or silently left out. The functions here raise PermissionError.
"""

import codecs
import locale
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

_LITTER = ("__macosx", "thumbs.db", "desktop.ini", "_success")
_inheriting = ContextVar("inheriting", default=False)


def mode_of(path: str | Path) -> int:
    """The path's type and permissions, or 0 if nothing is there."""
    try:
        return os.stat(path).st_mode  # noqa: PTH116
    except FileNotFoundError, NotADirectoryError:
        return 0


def exists(path: str | Path) -> bool:
    return mode_of(path) != 0


def is_file(path: str | Path) -> bool:
    return stat.S_ISREG(mode_of(path))


def is_dir(path: str | Path) -> bool:
    return stat.S_ISDIR(mode_of(path))


def readable(name: str) -> str:
    """A file's name or a command's argument, as its user sees it.

    In UTF-8 mode Python reads both as UTF-8 whatever the locale, and a folder unzipped from
    Windows has GBK names under any locale.
    """
    if name.isascii() or os.name == "nt":
        return name
    data, local = os.fsencode(name), codecs.lookup(locale.getencoding()).name
    unicode = local in ("utf-8", "ascii")
    try:
        # Short GBK names can be valid UTF-8 by chance, but then not Chinese.
        if max(text := data.decode()) >= "\u3000" or unicode:
            return text
    except UnicodeError:
        pass
    return data.decode("gb18030" if unicode else local, "backslashreplace")


def walk(folder: Path, prefix: str = "") -> Iterator[tuple[str, Path | OSError]]:
    """Each file at any depth, in order of name, with its readable path within `folder`.

    A sub-folder that cannot be listed comes with its error in place of a path. Links to folders
    are not followed, and what systems and editors leave behind is skipped.
    """
    with os.scandir(folder) as entries:
        found = sorted((readable(e.name), e.name, e.is_dir(follow_symlinks=False)) for e in entries)
    for name, stored, is_folder in found:
        if name.startswith((".", "~$")) or name.lower() in _LITTER:
            continue
        path = folder / stored
        try:
            inherit_privacy(path)
            yield from walk(path, f"{prefix}{name}/") if is_folder else [(prefix + name, path)]
        except OSError as error:
            yield prefix + name, error


def closed_bits(mode: int) -> int:
    """The permissions of those, the group or the others, who may not read a file of this mode."""
    return (0 if mode & stat.S_IRGRP else 0o070) | (0 if mode & stat.S_IROTH else 0o007)


def inherit_privacy(path: str | Path) -> None:
    """Within `private_as_inputs`, close every later file to those who may not read this one."""
    if _inheriting.get() and (mode := mode_of(path)) and (bits := closed_bits(mode)):
        os.umask(os.umask(0o077) | bits)


def umask() -> int:
    os.umask(mask := os.umask(0o077))
    return mask


@contextmanager
def private_as_inputs() -> Iterator[None]:
    """Let inputs narrow the umask, which binds other libraries and child processes too."""
    before = umask()
    try:
        with _inheriting.set(True):
            yield
    finally:
        os.umask(before)

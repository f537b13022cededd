"""Where results go: nothing is replaced unasked, and nothing appears before it is whole."""

import os
import shutil
from collections.abc import Callable
from pathlib import Path

from spacy_cner.errors import CnerError


class Output:
    """The result, its rejects file, and the folder that holds the work until both are whole."""

    def __init__(self, path: Path, *, overwrite: bool) -> None:
        self.path = path
        self.rejects = path.with_name(path.name + ".rejects.csv")
        self.work = path.with_name(path.name + ".partial")
        self.journal = self.work / "journal.sqlite"
        self.overwrite = overwrite
        self._published = self.work / "published"

    def check_input(self, source: Path | None) -> None:
        """Refuse to write over the input, under whatever name. None is standard input."""
        if source and self.work.resolve() in source.resolve().parents:
            raise CnerError(f"{source} is inside {self.work}, which the run deletes.")
        for path in (self.path, self.rejects):
            if path.exists() and os.path.samestat(path.stat(), os.stat(source or 0)):  # noqa: PTH116
                raise CnerError(f"{path} is the input. Choose another name for the output.")

    def check_free(self) -> None:
        if self.work.exists() and not self.journal.exists() and any(self.work.iterdir()):
            raise CnerError(f"{self.work} holds other files. Move it, or choose another output.")
        for path in (self.path, self.rejects):
            if path.is_dir():
                raise CnerError(f"{path} is a folder. Give a file's name for the output.")
            if path.exists() and not self.overwrite and not self._is_ours(path):
                raise CnerError(f"{path} exists. Choose another name, or pass --overwrite.")

    def _is_ours(self, path: Path) -> bool:
        """Whether this run put the file in place, and was killed before it had tidied up."""
        return self._published.exists() and _stamp(path) in self._published.read_text("ascii")

    def set_aside(self) -> None:
        """Move earlier results into the work folder, where they cannot pass for this run's."""
        self.check_free()
        for path in (self.path, self.rejects):
            if path.exists():
                path.replace(self.work / f"{path.name}.previous")

    def publish(self, writers: dict[Path, Callable[[Path], None]]) -> None:
        """Write each file under a draft's name, then rename them in the order given."""
        drafts = {path: self.work / f"{path.name}.draft" for path in writers}
        try:
            for path, write in writers.items():
                write(drafts[path])
                with drafts[path].open("r+b") as file:
                    os.fsync(file.fileno())
            self.set_aside()
            self._published.write_text("".join(map(_stamp, drafts.values())), "ascii")
            for path, draft in drafts.items():
                draft.replace(path)
        finally:
            for draft in drafts.values():
                draft.unlink(missing_ok=True)

    def remove_work(self) -> None:
        # The journal goes last: while it is there, the folder is known to be ours.
        for path in self.work.iterdir():
            if path.is_file() and path != self.journal:
                path.unlink()
        shutil.rmtree(self.work)


def _stamp(path: Path) -> str:
    status = path.stat()
    return f"[{status.st_size} {status.st_mtime_ns}]"

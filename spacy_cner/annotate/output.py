"""Where results go: nothing is replaced unasked, and nothing appears before it is whole."""

import os
import shutil
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from spacy_cner.errors import CnerError
from spacy_cner.io.atomic import check_free, replacing
from spacy_cner.io.paths import exists, inherit_privacy, is_file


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
            if exists(path) and os.path.samestat(path.stat(), os.stat(source or 0)):  # noqa: PTH116
                raise CnerError(f"{path} is the input. Choose another name for the output.")

    def check_free(self) -> None:
        if exists(self.work) and not exists(self.journal) and any(self.work.iterdir()):
            raise CnerError(f"{self.work} holds other files. Move it, or choose another output.")
        for path in (self.path, self.rejects):
            check_free(path, overwrite=self.overwrite or self._is_ours(path))

    def _is_ours(self, path: Path) -> bool:
        """Whether this run put the file in place, and was killed before it had tidied up."""
        published = exists(path) and exists(self._published)
        return published and _stamp(path) in self._published.read_text("ascii")

    def set_aside(self) -> None:
        """Move earlier results into the work folder, where they cannot pass for this run's."""
        self.check_free()
        for path in (self.path, self.rejects):
            if exists(path):
                path.replace(self.work / f"{path.name}.previous")

    def publish(self, writers: dict[Path, Callable[[Path], None]]) -> None:
        """Write each file under a draft's name, then rename them in the order given."""
        for earlier in self.work.glob("*.previous"):
            inherit_privacy(earlier)
        with ExitStack() as stack:
            drafts = {
                p: stack.enter_context(replacing(p, work=self.work)) for p in reversed(writers)
            }
            for path, write in writers.items():
                write(drafts[path])
            self.set_aside()
            self._published.write_text("".join(map(_stamp, drafts.values())), "ascii")

    def remove_work(self) -> None:
        # The journal goes last: while it is there, the folder is known to be ours.
        for path in self.work.iterdir():
            if is_file(path) and path != self.journal:
                path.unlink()
        shutil.rmtree(self.work)


def _stamp(path: Path) -> str:
    status = path.stat()
    return f"[{status.st_size} {status.st_mtime_ns}]"

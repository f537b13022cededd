"""A file as a reader sees it."""

import re
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from spacy_cner.corpus.tally import Tally
from spacy_cner.io.decoding import read_text


@dataclass
class Source:
    """`name` is the path within the corpus, so ids and groups do not depend on where it lies."""

    path: Path
    name: str
    encoding: str | None
    tally: Tally
    companions: set[Path] = field(default_factory=set)

    @cached_property
    def text(self) -> str:
        return read_text(self.path, self.encoding)

    @cached_property
    def head(self) -> str:
        """Enough of the text to tell its format."""
        return self.text.lstrip()[:20_000]

    def where(self, line: int) -> str:
        return f"{self.path!s}, line {line}"

    def companion(self, path: Path) -> str:
        """The text that this file's annotations point into."""
        self.companions.add(path)
        return read_text(path, self.encoding)


def _natural(path: Path) -> tuple[list[str], str]:
    name = path.as_posix()
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", name)], name


def _is_litter(name: str) -> bool:
    return name.startswith((".", "~$")) or name.lower() in ("__macosx", "thumbs.db", "desktop.ini")


def files_under(folder: Path) -> list[Path]:
    """Files in the same order on every system, less those that systems and editors leave."""
    files: list[Path] = []
    if folder.is_dir():
        for path in sorted(folder.iterdir(), key=lambda path: _natural(Path(path.name))):
            if not _is_litter(path.name):
                files += files_under(path) if path.is_dir() else [path]
    return files


def is_paperwork(path: Path) -> bool:
    """Whether a file describes a corpus and is no part of it."""
    return path.suffix.lower() in (".md", ".conf") or bool(
        re.match(r"readme|licen[cs]e|说明", path.name, re.IGNORECASE)
    )

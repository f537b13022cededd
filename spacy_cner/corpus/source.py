"""Finding the files of a corpus, and reading one."""

import re
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from spacy_cner.corpus.tally import Tally
from spacy_cner.io.decoding import read_text
from spacy_cner.io.paths import inherit_privacy, is_dir, readable, walk


@dataclass
class CorpusFile:
    """One file. `name` is its path within the corpus, from which its records take their ids."""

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

    @cached_property
    def shown(self) -> str:
        return readable(str(self.path))

    def where(self, line: int) -> str:
        return f"{self.shown}, line {line}"

    def companion(self, path: Path) -> str:
        """Read the note that this file annotates."""
        self.companions.add(path)
        inherit_privacy(path)
        return read_text(path, self.encoding)


def name_within(folder: Path, path: Path) -> str:
    """A file's path inside a folder, as its user sees it and the same on every system."""
    return "/".join(map(readable, path.parts[len(folder.parts) :]))


def _natural(name: str) -> list[tuple[list[str], str]]:
    """A key that puts 9 before 10."""
    return [
        (
            [piece.zfill(20) if piece.isdigit() else piece for piece in re.split(r"(\d+)", part)],
            part,
        )
        for part in name.split("/")
    ]


def files_under(folder: Path) -> list[Path]:
    """The files at any depth, in the same order on every system. Links to folders are followed."""
    files: list[Path] = []
    for _, path in sorted(walk(folder) if is_dir(folder) else (), key=lambda x: _natural(x[0])):
        if isinstance(path, OSError):
            raise path
        files += files_under(path) if is_dir(path) else [path]
    return files


def is_documentation(path: Path) -> bool:
    """Whether a file is a README, a licence or a tool's settings."""
    return path.suffix.lower() in (".md", ".conf") or bool(
        re.match(r"readme|licen[cs]e|说明", readable(path.name), re.IGNORECASE)
    )

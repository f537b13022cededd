"""Openly licensed files: from the data folder if they are there, else from pinned addresses."""

import os
from pathlib import Path
from typing import NamedTuple

from spacy_cner.errors import CnerError
from spacy_cner.io.paths import is_file

HOST = "https://raw.githubusercontent.com"
MIRROR_VARIABLE = "SPACY_CNER_MIRROR"
_BLUE = "alibaba-research/ChineseBLUE/52eefc9d5cb1839348546c8a473c633d4d9d60a8/data/cMedQANER"


class OpenFile(NamedTuple):
    place: str
    address: str
    sha256: str


THUOCL = OpenFile(
    "lexicon/thuocl/THUOCL_medical.txt",
    "thunlp/THUOCL/a30ce79d895d01ab5132a5c74c29703ff7efb4cc/data/THUOCL_medical.txt",
    "a01f39f1677af0b6a620bbc68bf293e8e436f06248b74adb625cd61d9ad7bbcd",
)
CMEDQANER_TRAIN = OpenFile(
    "cmedqaner/train.json",
    f"{_BLUE}/train.json",
    "9f870d341433a921604fef9120a81a4f9b6027fee8acb13728610e033f0c09e1",
)
CMEDQANER_DEV = OpenFile(
    "cmedqaner/dev.json",
    f"{_BLUE}/dev.json",
    "56e94f7ff7f4bb81365c4cc70b63a7edc32d7db6cdd8abdb7f1db1cd64854523",
)


def fetch(file: OpenFile, data: Path, advice: str = "") -> Path:
    path = data / file.place
    if is_file(path):
        return path

    import pooch

    url = f"{(os.environ.get(MIRROR_VARIABLE) or HOST).rstrip('/')}/{file.address}"
    try:
        download = pooch.HTTPDownloader(timeout=20)
        pooch.retrieve(url, f"sha256:{file.sha256}", path.name, path.parent, downloader=download)
    except (OSError, ValueError) as error:
        wrong_hash = not isinstance(error, OSError) and "SHA256" in str(error)
        cause = "the download had the wrong SHA-256" if wrong_hash else "it could not be downloaded"
        raise CnerError(
            f"{path} is missing, and {cause} ({type(error).__name__}).\n"
            f"Save {HOST}/{file.address}\nas {path}, or set {MIRROR_VARIABLE} to a mirror.{advice}"
        ) from None
    return path

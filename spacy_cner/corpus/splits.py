"""Dividing records into training, dev and test sets."""

import re
from pathlib import Path

from spacy_cner.corpus.groups import share_of
from spacy_cner.corpus.record import Record
from spacy_cner.corpus.source import name_within
from spacy_cner.corpus.tally import Tally
from spacy_cner.errors import CnerError

Splits = dict[str, list[Record]]
HELD_OUT_SHARE = 0.1
_NAMES = {
    "train": re.compile("train|训练"),
    "dev": re.compile("dev|valid|(?<![a-z])val(?![a-z])|验证|开发"),
    "test": re.compile("test|测试"),
}
_LOOK_ALIKES = re.compile("latest|contest|intestin|device|invalid|strain(?!ing)")


def split_of(path: Path, folder: Path) -> str | None:
    """The split named by the outermost part of a file's path that names one."""
    for part in name_within(folder, path).split("/"):
        name = _LOOK_ALIKES.sub("-", part.lower())
        found = [split for split, pattern in _NAMES.items() if pattern.search(name)]
        if len(found) > 1:
            raise CnerError(f"{path}: {part!r} names both {' and '.join(found)}. Rename it.")
        if found:
            return found[0]
    return None


def cut_missing(splits: Splits, tally: Tally) -> Splits:
    """Cut each missing split from training. A group's hash alone decides, so it never moves.

    The lowest tenth of hashes is the test set and the highest the dev set. Where a small corpus
    has no group there, the nearest one is taken; only a new group can take its place.
    """
    missing = [name for name in ("test", "dev") if name not in splits]
    train, splits = splits["train"], dict(splits)
    keys = [record.group for record in train]
    if len(set(keys)) <= len(missing):
        keys = [record.text for record in train]
        tally.remark("Too few groups to split by group, so records were split", len(keys))
    left = sorted((share_of(key), key) for key in set(keys))
    if len(left) <= len(missing):
        raise CnerError(f"Too few training records to cut a {' and a '.join(missing)} set from.")
    held: dict[str, str] = {}
    for index, name in enumerate(missing):
        if name == "dev":
            left = [(1 - share, key) for share, key in reversed(left)]
        size = sum(share < HELD_OUT_SHARE for share, _ in left)
        size = min(max(size, 1), len(left) - len(missing) + index)
        held |= {key: name for _, key in left[:size]}
        left = left[size:]
    for name in ("train", *missing):
        pairs = zip(train, keys, strict=True)
        splits[name] = [record for record, key in pairs if held.get(key, "train") == name]
    return {name: splits[name] for name in _NAMES}

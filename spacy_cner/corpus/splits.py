"""Which records train, which choose, and which test."""

import re
from hashlib import sha256
from pathlib import Path

from spacy_cner.corpus.record import Record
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
    for part in path.relative_to(folder).parts:
        name = _LOOK_ALIKES.sub("-", part.lower())
        found = [split for split, pattern in _NAMES.items() if pattern.search(name)]
        if len(found) > 1:
            raise CnerError(f"{path}: {part!r} names both {' and '.join(found)}. Rename it.")
        if found:
            return found[0]
    return None


def cut_missing(splits: Splits, tally: Tally) -> Splits:
    """Cut a tenth of the training groups for each missing split, in the order of their hashes."""
    missing = [name for name in ("test", "dev") if name not in splits]
    train, splits = splits["train"], dict(splits)
    keys = [record.group for record in train]
    if len(set(keys)) <= len(missing):
        keys = [record.text for record in train]
        tally.remark("Too few groups to split by group, so records were split", len(keys))
    order = sorted(set(keys), key=lambda key: sha256(key.encode()).digest())
    if len(order) <= len(missing):
        raise CnerError(f"Too few training records to cut a {' and a '.join(missing)} set from.")
    size = max(1, round(HELD_OUT_SHARE * len(order)))
    held = {key: name for i, name in enumerate(missing) for key in order[i * size : (i + 1) * size]}
    for name in ("train", *missing):
        pairs = zip(train, keys, strict=True)
        splits[name] = [record for record, key in pairs if held.get(key, "train") == name]
    return {name: splits[name] for name in _NAMES}

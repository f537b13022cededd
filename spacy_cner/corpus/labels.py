"""Renaming labels."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from spacy_cner.corpus.record import Record
from spacy_cner.corpus.tally import Tally
from spacy_cner.errors import CnerError

CCKS_LABELS = {
    "疾病和诊断": "DISEASE",
    "影像检查": "IMAGING",
    "实验室检验": "LAB",
    "手术": "OPERATION",
    "药物": "DRUG",
    "解剖部位": "ANATOMY",
    "症状和体征": "SYMPTOM",
    "检查和检验": "EXAM",
    "治疗": "TREATMENT",
    "身体部位": "ANATOMY",
}


def parse_renames(pairs: Iterable[tuple[str, str]]) -> dict[str, str]:
    """Read `OLD=NEW` entries, each given with where it stands. An empty NEW drops the label."""
    renames = {}
    for where, pair in pairs:
        old, equals, new = (part.strip() for part in pair.replace("＝", "=").partition("="))
        if not (old and equals):
            raise CnerError(f"{where}: write OLD=NEW to rename a label, or OLD= to drop it.")
        renames[old] = new
    return renames


def new_names(records: Iterable[Record], renames: Mapping[str, str]) -> dict[str, str]:
    """Each label's final name: as the user maps it, else its commonest letter case."""
    counts = Counter(entity.label for record in records for entity in record.entities)
    spellings = {label.casefold(): label for label in sorted(counts, key=lambda k: (counts[k], k))}
    present = set(spellings)
    for old, new in renames.items():
        # A CCKS label may be named as its file writes it.
        known = {old.casefold(), CCKS_LABELS.get(old, old).casefold()} & present
        if not known:
            labels = ", ".join(sorted(counts))
            raise CnerError(f"No entity has the label {old!r}. The labels are: {labels}.")
        spellings[old.casefold() if old.casefold() in known else known.pop()] = new
    return {label: spellings[label.casefold()] for label in counts}


def relabel(records: Sequence[Record], names: Mapping[str, str], tally: Tally) -> list[Record]:
    """Rename entities, and keep one of any that are then the same."""
    result = []
    unchanged = all(old == new for old, new in names.items())
    for record in records:
        if unchanged and len(set(record.entities)) == len(record.entities):
            result.append(record)
            continue
        renamed = []
        for entity in record.entities:
            name = names[entity.label]
            if name != entity.label:
                action = f"renamed {name}" if name else "dropped"
                tally.remark(f"Entities labelled {entity.label} {action}")
            if name:
                renamed.append(entity._replace(label=name))
        entities = tuple(dict.fromkeys(renamed))
        tally.remark("Entities listed twice, kept once", len(renamed) - len(entities))
        result.append(replace(record, entities=entities))
    return result

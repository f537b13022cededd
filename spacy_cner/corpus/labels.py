"""Renaming labels."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from spacy_cner.corpus.record import Record, identity
from spacy_cner.corpus.tally import Tally
from spacy_cner.errors import CnerError
from spacy_cner.text.label_names import CCKS_LABELS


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
    """Rename labels, in other span groups too. Entities that are then the same are kept once."""
    result = []
    unchanged = all(old == new for old, new in names.items())
    for record in records:
        if unchanged and len(set(map(identity, record.entities))) == len(record.entities):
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
        entities = tuple({identity(entity): entity for entity in renamed}.values())
        tally.remark("Entities listed twice, kept once", len(renamed) - len(entities))
        spans = {
            key: tuple(
                span._replace(label=names.get(span.label, span.label))
                for span in own
                if names.get(span.label) != ""
            )
            for key, own in record.spans.items()
        }
        result.append(replace(record, entities=entities, spans=spans))
    return result

"""Building a linker from a code table and, if there is any, past coding."""

import re
import zlib
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from spacy_cner.errors import CnerError
from spacy_cner.linking.catalogue import Catalogue
from spacy_cner.linking.code_tables import Notify, code_keys, read_codes, read_concepts, read_pairs
from spacy_cner.linking.codes import Concept, Linker, Pair
from spacy_cner.linking.drugs import DrugLinker, share_of_drugs
from spacy_cner.linking.measures import Scores, scores_of
from spacy_cner.linking.names import NameLinker
from spacy_cner.linking.ranking import FOLDS, fit_ranker
from spacy_cner.linking.words import Words, built_in_words, key_of

LEAST_MENTIONS = 300  # distinct ones, from which a ranker is learned
MOST_HELD_OUT = 2000
_ICD_10 = re.compile(r"[A-Za-z]\d\d(?![A-Wa-w\d])")
_ICD_9_CM_3 = re.compile(r"\d\d\.\d")
_ATC = re.compile(r"X?[A-Z]\d\d[A-W]")

type Coded = Sequence[tuple[str, list[Concept]]]


class Built(NamedTuple):
    """`labels` are those of the entities that the linker is for."""

    linker: Linker
    labels: list[str]
    held_out: Scores | None


def build_linker(
    table: Path,
    pairs: Path | None = None,
    exclude: Path | None = None,
    *,
    labels: Sequence[str] = (),
    code: str | None = None,
    name: str | None = None,
    text: str | None = None,
    answer: str | None = None,
    encoding: str | None = None,
    notify: Notify = lambda message: None,
) -> Built:
    """`code` and `name` choose the table's columns, and `text` and `answer` those of the pairs."""
    concepts = read_concepts(table, code=code, name=name, encoding=encoding, notify=notify)
    labels = list(labels) or _labels_of(concepts, table)
    if exclude:
        concepts = _without(concepts, exclude, encoding, notify)
    coded: Coded = []
    if pairs:
        resolve = _resolver(concepts)
        coded = read_pairs(
            pairs, resolve, text=text, answer=answer, encoding=encoding, notify=notify
        )
    notify(f"Using {len({code for code, _ in concepts}):,} codes and {len(coded):,} pairs.")
    if "DRUG" in map(str.upper, labels):
        return Built(_drug_linker(concepts, coded, notify), labels, None)
    linker, held_out = fit_linker(concepts, coded, notify)
    return Built(linker, labels, held_out)


def _labels_of(concepts: Sequence[Concept], table: Path) -> list[str]:
    """What a table is for, by the shape of its codes or else by its names."""
    sample = concepts[:: len(concepts) // 1000 + 1]
    codes, names = zip(*sample, strict=True)
    diseases, operations, drugs = (
        sum(bool(shape.match(code)) for code in codes) / len(codes)
        for shape in (_ICD_10, _ICD_9_CM_3, _ATC)
    )
    if drugs > 0.5 or share_of_drugs(names) > 0.25:
        return ["DRUG"]
    if max(diseases, operations) > 0.5 and min(diseases, operations) < 0.1:
        return ["DISEASE"] if diseases > operations else ["OPERATION"]
    raise CnerError(
        f"The codes of {table} are not of one kind that is known: ICD-10, ICD-9-CM-3 or drugs. "
        "Say which entities it is for, as with --label DISEASE."
    )


def _without(
    concepts: list[Concept], path: Path, encoding: str | None, notify: Notify
) -> list[Concept]:
    excluded = read_codes(path, encoding)
    kept = [concept for concept in concepts if excluded.isdisjoint(code_keys(concept.code))]
    if len(kept) in (0, len(concepts)):
        raise CnerError(f"{path} lists {'none' if kept else 'all'} of the table's codes.")
    notify(f"{path}: excluded {len(concepts) - len(kept):,} rows of the table.")
    return kept


def _resolver(concepts: Sequence[Concept]) -> Callable[[str], Concept | None]:
    """Finds a concept by its code, its dagger code or its name."""
    by_name = {key_of(c.name): c for c in sorted(concepts, key=lambda c: -len(c.code))[::-1]}
    by_code = {code_keys(c.code)[part]: c for part in (-1, 0) for c in reversed(concepts)}
    return lambda answer: by_code.get(code_keys(answer)[0]) or by_name.get(key_of(answer))


def _drug_linker(concepts: list[Concept], coded: Coded, notify: Notify) -> DrugLinker:
    added = [Concept(answers[0].code, mention) for mention, answers in coded if len(answers) == 1]
    if len(added) < len(coded):
        notify(f"Left out {len(coded) - len(added):,} pairs that name several drugs.")
    # A formulary may have the generic name for a code, and the brand for a name.
    generic = [Concept(code, code) for code, _ in concepts if not code.isascii()]
    return DrugLinker(list(dict.fromkeys([*generic, *concepts, *added])))


def fit_linker(
    concepts: Sequence[Concept], coded: Coded = (), notify: Notify = lambda message: None
) -> tuple[NameLinker, Scores | None]:
    """A linker of diagnoses or operations, and its scores on pairs that were held out."""
    uses = Counter(concept for _, answers in coded for concept in answers)
    alike: dict[str, list[Concept]] = defaultdict(list)
    for concept in concepts:
        alike[key_of(concept.name)].append(concept)
    if repeats := len(concepts) - len(alike):
        notify(
            f"{repeats:,} rows repeat another's name. "
            "Such a name gets the code that the pairs use most, or else the longest."
        )
    chosen = [max(each, key=lambda c: (uses[c], len(c.code))) for each in alike.values()]
    index = {concept: i for i, each in enumerate(alike.values()) for concept in each}
    catalogue = Catalogue(chosen, Words(built_in_words()))
    pairs = [Pair(text, tuple(sorted({index[c] for c in answers}))) for text, answers in coded]
    if not pairs:
        return NameLinker(catalogue), None

    def score(linker: NameLinker, held: list[Pair]) -> Scores:
        ranked = linker.rank([pair.mention for pair in held[:MOST_HELD_OUT]])
        answers = [{chosen[i].code for i in pair.answers} for pair in held[:MOST_HELD_OUT]]
        return scores_of(ranked, answers, linker.threshold)

    distinct = list(dict.fromkeys(pairs))
    keys = [key_of(pair.mention) for pair in distinct]
    if len(set(keys)) < LEAST_MENTIONS:
        notify(f"With under {LEAST_MENTIONS} distinct mentions, pairs decide only their own words.")
        return NameLinker(catalogue, pairs), score(NameLinker(catalogue), distinct)
    folds = np.array([zlib.crc32(key.encode()) % FOLDS for key in keys])
    ranker, without_first = fit_ranker(catalogue, distinct, folds)
    held, rest = ([distinct[i] for i in np.flatnonzero(part)] for part in (folds == 0, folds > 0))
    learned = score(NameLinker(catalogue, rest, without_first), held)
    if (plain := score(NameLinker(catalogue), held)).f1 > learned.f1:
        notify(
            "The table alone did better on held-out pairs, so pairs decide only their own words."
        )
        return NameLinker(catalogue, pairs), plain
    return NameLinker(catalogue, pairs, ranker), learned

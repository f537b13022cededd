"""The scores that `spacy train` reports: strict, in character offsets, whatever the tokens."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any

from spacy.scorer import PRFScore
from spacy.training import Example
from spacy.util import registry

from spacy_cner.pipeline.ner.gold import entities_of
from spacy_cner.text.entity import NESTED_KEY


def score_entities(
    examples: Iterable[Example], spans_key: str = NESTED_KEY, **_: Any
) -> dict[str, Any]:
    by_label: dict[str, PRFScore] = defaultdict(PRFScore)
    for example in examples:
        if example.reference.has_annotation("ENT_IOB"):
            found = set(entities_of(example.predicted, spans_key))
            gold = set(entities_of(example.reference))
            for label in {mention.label for mention in found | gold}:
                sets = ({m for m in side if m.label == label} for side in (found, gold))
                by_label[label].score_set(*sets)
    total = sum(by_label.values(), PRFScore()).to_dict()
    per_type = {label: by_label[label].to_dict() for label in sorted(by_label)}
    return {f"ents_{key}": value for key, value in total.items()} | {"ents_per_type": per_type}


@registry.scorers("spacy-cner.Scorer.v1")
def create_scorer() -> Callable[..., dict[str, Any]]:
    return score_entities

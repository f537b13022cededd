"""The `cner` factory."""

from collections.abc import Callable

from spacy.language import Language
from thinc.api import Model

from spacy_cner.architectures import layers, schedule
from spacy_cner.network.objective import Objective
from spacy_cner.pipeline.ner import reader, scoring
from spacy_cner.pipeline.ner.layouts import Layouts
from spacy_cner.pipeline.ner.learning import Learner
from spacy_cner.pipeline.ner.recogniser import Recogniser
from spacy_cner.pipeline.ner.swapping import Swaps

__all__ = ["layers", "make_recogniser", "reader", "schedule", "scoring"]

# No ELMo here: it needs pretraining, and `nlp.initialize()` should work without.
DEFAULT_MODEL = {
    "@architectures": "spacy-cner.Tagger.v1",
    "embedders": {
        "chars": {"@architectures": "spacy-cner.Characters.v1"},
        "bigrams": {"@architectures": "spacy-cner.Bigrams.v1"},
    },
    "encoders": {"lattice": {"@architectures": "spacy-cner.Lattice.v1"}},
    "decoder": {"@architectures": "spacy-cner.Crf.v1"},
}


@Language.factory(
    "cner",
    assigns=["doc.ents", "doc.spans", "token.ent_iob", "token.ent_type", "span._.confidence"],
    retokenizes=True,
    default_config={
        "model": DEFAULT_MODEL,
        "spans_key": "cner",
        "split_tokens": True,
        "overwrite_ents": False,
        "min_confidence": None,
        "beyond_best": False,
        "match_dropout": 0.1,
        "cross_fit": True,
        "augment_layouts": 0.4,
        "augment_terms": 0.0,
        "mixed_precision": False,
        "adversarial": 0.0,
        "scorer": {"@scorers": "spacy-cner.Scorer.v1"},
    },
    default_score_weights={"ents_f": 1.0, "ents_p": 0.0, "ents_r": 0.0, "ents_per_type": None},
)
def make_recogniser(
    nlp: Language,
    name: str,
    model: Model,
    spans_key: str,
    split_tokens: bool,
    overwrite_ents: bool,
    min_confidence: float | None,
    beyond_best: bool,
    match_dropout: float,
    cross_fit: bool,
    augment_layouts: float,
    augment_terms: float,
    mixed_precision: bool,
    adversarial: float,
    scorer: Callable | None,
) -> Recogniser:
    return Recogniser(
        nlp.vocab,
        model,
        name,
        spans_key=spans_key,
        split_tokens=split_tokens,
        overwrite_ents=overwrite_ents,
        min_confidence=min_confidence,
        beyond_best=beyond_best,
        learner=Learner(
            Objective(mixed_precision, adversarial),
            match_dropout,
            cross_fit,
            Layouts(augment_layouts),
            Swaps(augment_terms),
        ),
        scorer=scorer,
    )

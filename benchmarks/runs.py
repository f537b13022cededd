"""The runs behind docs/results.md, and the published figures that stand beside them."""

from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[1]
CCKS = ("ccks2019", "ccks2017")
SHIPPED = (*CCKS, "cmeee", "cmedqaner")
TENTH = "-tenth"

# Li et al. (2020): its name for each system, and the F1 in its text for CCKS-2019 and CCKS-2017.
# Those of the lattice follow from the differences that the text gives.
FIRST = {
    "papers/char-bilstm-crf": ("Char-BiLSTM-CRF", None, None),
    "papers/bert-bilstm-crf": ("BERT-BiLSTM-CRF, frozen", None, None),
    "papers/word-bilstm-crf": ("Word-BiLSTM-CRF", None, None),
    "papers/word-cnn-bilstm-crf": ("… with a character CNN", None, None),
    "papers/word-lstm-bilstm-crf": ("… with a character LSTM", 82.89, 88.58),
    "papers/lattice": ("Lattice-LSTM-CRF", 84.18, 89.42),
    "papers/lattice-random": ("… with a random embedding", None, None),
    "papers/lattice-vectors": ("… with a vector file", 84.62, 89.70),
    "papers/elmo-general-lattice": ("… with an ELMo of general text", None, None),
    "papers/bert-lattice": ("… with BERT, frozen", None, None),
    "papers/elmo-lattice": ("ELMo-lattice-LSTM-CRF", 85.02, 90.13),
    "papers/elmo-lattice-sgd": ("… by SGD at batch size 1", None, None),
    "papers/elmo-lattice-no-cross-fit": ("… without cross-fitting", None, None),
}
THREE_SEEDS = ("papers/char-bilstm-crf", "papers/lattice", "papers/elmo-lattice")

# Dong et al. (2019), tables 2, 3, 6 and 7: micro F and entity accuracy on its own corpus, for
# discharge summaries and then for progress notes.
SECOND = {
    "naive-bayes": ("Naive Bayes", 77.99, 58.91, 79.40, 67.49),
    "maximum-entropy": ("Maximum entropy", 88.81, 65.68, 91.45, 72.44),
    "svm": ("SVM", 90.52, 70.46, 93.06, 76.45),
    "crfsuite": ("CRF", 93.15, 83.94, 94.02, 87.22),
    "spacy-cnn": ("CNN", 88.64, 68.60, 91.13, 73.40),
    "papers/brnn": ("BRNN", 90.90, 77.85, 93.58, 82.72),
    "papers/tbrnn": ("TBRNN", 92.25, 80.75, 94.37, 85.43),
    "papers/mbrnn": ("MBRNN", 93.31, 83.51, 96.65, 92.13),
    "papers/tmbrnn": ("TMBRNN", 93.45, 85.20, 95.21, 88.35),
    "papers/tmbrnn-joint": ("TMBRNN, joint loss", None, None, None, None),
}
FOUR = ("papers/brnn", "papers/tbrnn", "papers/mbrnn", "papers/tmbrnn")

# The default config with less and less taken out: each step's name, and its overrides.
_MODEL = "components.ner.model"
_CALM = {"components.ner.adversarial": 0.0, "workflow.epochs": 8}
_UNCOUNTED = _CALM | {
    f"{_MODEL}.embedders.matches": None,
    f"{_MODEL}.encoders.lattice.usages": False,
}
_PLAIN = _UNCOUNTED | {"initialize.components.ner.clinical_terms": False}
_TEN = {"workflow.epochs": 10}
PARTS = {
    "plain": ("ELMo-lattice-CRF with bigrams and labelled matches, 8 epochs", _PLAIN),
    "terms": ("With the clinical terms", _UNCOUNTED),
    "usages": ("With usages and the `Matches` embedder too", _CALM),
    "adversarial": ("With adversarial inputs too, 10 epochs: `lattice` before its last fit", _TEN),
}


class Run(NamedTuple):
    corpus: str
    system: str
    seed: int = 0

    @property
    def name(self):
        return f"{self.corpus}/{self.system}-{self.seed}"

    @property
    def path(self):
        return ROOT / f"benchmarks/scores/{self.name}.json"


RUNS = list(
    dict.fromkeys(
        [
            *(Run(corpus, "lattice", seed) for corpus in SHIPPED for seed in range(3)),
            *(Run("cmeee", "distilled", seed) for seed in range(3)),
            *(Run("ccks2019", "fast", seed) for seed in range(3)),
            *(Run(corpus, "crfsuite") for corpus in ("ccks2019", "cmedqaner")),
            *(Run(c, system, seed) for c in CCKS for system in THREE_SEEDS for seed in range(3)),
            *(Run("ccks2019", system) for system in FIRST),
            *(Run("ccks2017", system) for system in SECOND),
            *(Run(f"ccks2017{TENTH}", system) for system in FOUR),
        ]
    )
)
FIFTY = [Run("ccks2019-fifty", "lattice", seed) for seed in range(3)]
COUNTS = (25, 50, 100, 200, 400)
CURVE = [Run(f"ccks2019-{way}-{n}", "lattice") for n in COUNTS for way in ("random", "select")]
# Here runs 0 to 2 are the three folds with seed 0, and 3 to 5 with seed 1.
FOLDS = [
    Run("ccks2019-folds", part, number)
    for part in PARTS
    for number in range(3 if part == "plain" else 6)
]

"""The trainable `cner` component."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, cast

import numpy as np
import srsly
import torch
from spacy.language import Language
from spacy.pipeline import TrainablePipe
from spacy.tokens import Doc
from spacy.training import Example, validate_examples, validate_get_examples
from spacy.util import load_model
from spacy.vocab import Vocab
from thinc.api import Model, Optimizer

from spacy_cner.architectures.pretrained import (
    add_vector_file,
    elmo_settings,
    random_start,
    read_pretrained,
)
from spacy_cner.architectures.shim import TaggerShim
from spacy_cner.corpus.memory import no_cycle_collection
from spacy_cner.errors import CnerError
from spacy_cner.io.decoding import decode, read_bytes
from spacy_cner.lexicon.added import Terms, user_entries
from spacy_cner.lexicon.entries import Evidence, Lexicon
from spacy_cner.lexicon.matching import Matcher
from spacy_cner.network.threads import one_thread
from spacy_cner.pipeline.attributes import CONFIDENCE
from spacy_cner.pipeline.ner import calibration
from spacy_cner.pipeline.ner.decoding import Decoding
from spacy_cner.pipeline.ner.entities import set_entities
from spacy_cner.pipeline.ner.gold import SOFT_LABELS_KEY, entities_of
from spacy_cner.pipeline.ner.inference import Inference
from spacy_cner.pipeline.ner.initialising import Initialiser
from spacy_cner.pipeline.ner.learning import Learner
from spacy_cner.pipeline.streams import batches_of
from spacy_cner.pipeline.views import view_of
from spacy_cner.text.entity import Entity

FORMAT = 2
FILES = ("cfg", "lexicon.tsv", "weights.safetensors")
_UNCALIBRATED = {"calibration": calibration.UNCALIBRATED, "threshold": 0.0}


class Recogniser(TrainablePipe):
    """Finds entities in the characters of `doc.text`. See docs/component.md for the options."""

    def __init__(
        self,
        vocab: Vocab,
        model: Model,
        name: str = "ner",
        *,
        spans_key: str,
        split_tokens: bool,
        overwrite_ents: bool,
        min_confidence: float | None,
        beyond_best: bool,
        learner: Learner,
        scorer: Callable | None,
    ) -> None:
        self.vocab, self.model, self.name, self.scorer = vocab, model, name, scorer
        self.spans_key, self.split_tokens = spans_key, split_tokens
        self.overwrite_ents, self.min_confidence = overwrite_ents, min_confidence
        self.beyond_best, self.learner = beyond_best, learner
        self.cfg: dict[str, Any] = {"labels": [], "kinds": [], "pos": [], **_UNCALIBRATED}
        CONFIDENCE.register()

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(self.cfg["labels"])

    @property
    def matcher(self) -> Matcher:
        return self.model.attrs["matcher"]

    @matcher.setter
    def matcher(self, matcher: Matcher) -> None:
        self.model.attrs["matcher"] = matcher

    @property
    def lexicon(self) -> Lexicon:
        return self.matcher.lexicon

    @property
    def shim(self) -> TaggerShim:
        return cast(TaggerShim, self.model.shims[0])

    def add_label(self, label: str) -> int:
        if label in self.labels:
            return 0
        if self.matcher.labels:
            raise CnerError("To add labels to a trained component, `initialize` with it as `base`.")
        self.cfg["labels"].append(label)
        return 1

    def add_terms(
        self, terms: Terms, label: str | None = None, encoding: str | None = None
    ) -> None:
        """Add (term, label) pairs, or a file of them. `label` serves the terms that have none."""
        added = user_entries(terms, label, self.labels, encoding)
        self.matcher = Matcher(
            Lexicon([*self.lexicon.entries, *added]), self.labels, self.matcher.kinds
        )

    def predict(self, docs: Iterable[Doc]) -> list[list[Entity]]:
        return list(self._stream(docs))

    def set_annotations(self, docs: Iterable[Doc], found: Iterable[Sequence[Entity]]) -> None:
        for doc, entities in zip(docs, found, strict=True):
            set_entities(
                doc,
                entities,
                spans_key=self.spans_key,
                split_tokens=self.split_tokens,
                overwrite_ents=self.overwrite_ents,
            )

    def pipe(self, stream: Iterable[Doc], *, batch_size: int = 1000) -> Iterator[Doc]:
        """Read at most `batch_size` documents ahead. One that fails goes to the error handler."""
        for docs in batches_of(stream, batch_size):
            done = 0
            try:
                for doc, found in zip(docs, self._stream(docs), strict=True):
                    self.set_annotations([doc], [found])
                    yield doc
                    done += 1
            except Exception:
                yield from self._one_by_one(docs[done:])

    def _one_by_one(self, docs: Iterable[Doc]) -> Iterator[Doc]:
        for doc in docs:
            try:
                self.set_annotations([doc], self.predict([doc]))
            except Exception as error:
                self.get_error_handler()(self.name, self, [doc], error)
            else:
                yield doc

    def _stream(self, docs: Iterable[Doc]) -> Iterator[list[Entity]]:
        fitted, least = tuple(self.cfg["calibration"]), self.min_confidence
        if fitted == calibration.UNCALIBRATED:
            return self._infer(docs, fitted, 0.0, beyond_best=False)
        least = self.cfg["threshold"] if least is None else least
        return self._infer(docs, fitted, least, self.beyond_best)

    def _infer(
        self, docs: Iterable[Doc], fitted: Sequence[float], least: float, beyond_best: bool
    ) -> Iterator[list[Entity]]:
        network = self.shim.network
        decoding = Decoding(network.decoders, fitted, least, beyond_best)
        return Inference(self.model, network, self.labels, decoding)(map(view_of, docs))

    def score(self, examples: Iterable[Example], **options: Any) -> dict[str, Any]:
        return super().score(examples, **{"spans_key": self.spans_key, **options})

    def initialize(
        self,
        get_examples: Callable[[], Iterable[Example]],
        *,
        nlp: Language | None = None,
        pretrained: str | None = None,
        elmo: dict[str, Any] | None = None,
        vectors: str | None = None,
        transfer: str | None = None,
        base: str | None = None,
        starter: str | None = None,
        clinical_terms: bool = False,
    ) -> None:
        """Start from a pretrained folder, from the trained pipeline `base`, or at random.

        elmo: which of the folder's language models. vectors: a file of character vectors.
        transfer: a trained pipeline whose first layer to start from.
        starter: a pipeline to start from as from `base`, but under the examples' labels alone.
        clinical_terms: whether the project's own term list joins the lexicon.
        """
        validate_get_examples(get_examples, "Recogniser.initialize")
        references = {id(example.reference): example.reference for example in get_examples()}
        docs = [doc for doc in references.values() if SOFT_LABELS_KEY not in doc.user_data]
        initialiser = Initialiser(self.shim, docs, self.labels, clinical_terms)
        folder = Path(pretrained) if pretrained else None
        if base:
            start = initialiser.from_base(recogniser_of(load_model(base)), folder)
        elif starter:
            start = initialiser.from_starter(recogniser_of(load_model(starter)), folder)
        else:
            if folder:
                tables = read_pretrained(folder, elmo_settings(elmo))
            else:
                tables = random_start(initialiser.notes)
            if vectors:
                add_vector_file(tables, Path(vectors))
            start = initialiser.afresh(tables)
            if transfer:
                self.shim.transfer(recogniser_of(load_model(transfer)).shim.network)
        self.matcher, self.learner.evidence = start.matcher, initialiser.evidence
        names = {"labels": start.matcher.labels, "kinds": start.matcher.kinds}
        self.cfg = {**names, "pos": start.parts_of_speech, **_UNCALIBRATED}

    @one_thread()
    def update(
        self,
        examples: Iterable[Example],
        *,
        drop: float = 0.0,
        sgd: Optimizer | None = None,
        losses: dict[str, float] | None = None,
    ) -> dict[str, float]:
        losses = {} if losses is None else losses
        losses.setdefault(self.name, 0.0)
        examples = list(examples)
        validate_examples(examples, "Recogniser.update")
        network, window = self.shim.network, self.model.attrs["window"]
        network.set_dropout(drop)
        with torch.enable_grad():
            loss = self.learner(network, self.matcher, examples, window, self.cfg["pos"])
        losses[self.name] += loss
        if sgd:
            self.finish_update(sgd)
        return losses

    def calibrate(self, references: Iterable[Doc]) -> None:
        """Fit confidences to how often entities are right in labelled documents not trained on,
        and find the least confidence at which an entity is worth returning.
        """
        references = list(references)
        answers = [{entity[:3] for entity in entities_of(doc)} for doc in references]
        found = self._infer(references, calibration.UNCALIBRATED, 0.0, self.beyond_best)
        pairs = [
            (entity.confidence, entity[:3] in gold)
            for gold, own in zip(answers, found, strict=True)
            for entity in own
        ]
        raw, correct = np.array(pairs, float).reshape(-1, 2).T
        self.cfg["calibration"] = calibration.fit(raw, correct > 0)
        self.cfg["threshold"] = calibration.best_threshold(raw, correct > 0, sum(map(len, answers)))

    def _dump(self) -> dict[str, bytes]:
        cfg = json.dumps({"format": FORMAT, **self.cfg}).encode()
        return dict(zip(FILES, (cfg, self.lexicon.to_bytes(), self.shim.to_bytes()), strict=True))

    @no_cycle_collection()
    def _restore(self, files: dict[str, bytes], folder: Path) -> Recogniser:
        cfg, lexicon, weights = ((files[name], str(folder / name)) for name in FILES)
        # Format 1 had neither kinds nor a threshold of its own.
        self.cfg = {"kinds": [], "threshold": 0.4, **json.loads(cfg[0])}
        if self.cfg.pop("format") > FORMAT:
            raise CnerError(f"{cfg[1]}: saved by a newer spacy-cner; upgrade to read it.")
        self.shim.from_bytes(*weights)
        terms = Lexicon.from_text(decode(lexicon[0], "utf-8", lexicon[1]), lexicon[1])
        self.matcher = Matcher(terms, self.labels if weights[0] else (), self.cfg["kinds"])
        self.learner.evidence = Evidence()
        return self

    def to_bytes(self, *, exclude: Iterable[str] = ()) -> bytes:
        return srsly.msgpack_dumps(self._dump())

    def from_bytes(self, bytes_data: bytes, *, exclude: Iterable[str] = ()) -> Recogniser:
        return self._restore(srsly.msgpack_loads(bytes_data), Path(self.name))

    def to_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> None:
        Path(path).mkdir(exist_ok=True)
        for name, data in self._dump().items():
            (Path(path) / name).write_bytes(data)

    def from_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> Recogniser:
        return self._restore({name: read_bytes(Path(path) / name) for name in FILES}, Path(path))


def recogniser_of(nlp: Language) -> Recogniser:
    for _, component in nlp.components:
        if isinstance(component, Recogniser):
            return component
    raise CnerError(f"The pipeline at {nlp.path} has no cner component.")

"""The `cner_linker` component."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any, Self

from spacy.language import Language
from spacy.tokens import Doc, Span

from spacy_cner.errors import CnerError
from spacy_cner.linking import saving
from spacy_cner.linking.codes import Code, Linker, given
from spacy_cner.linking.drugs import DrugLinker, built_in_drugs
from spacy_cner.pipeline.attributes import CODES
from spacy_cner.pipeline.streams import batches_of
from spacy_cner.pipeline.views import view_of
from spacy_cner.text.entity import Offsets
from spacy_cner.text.label_names import usual_name

FACTORY = "cner_linker"
SAVED_FILE = "linker.npz"
_REMEMBERED = 100_000  # mentions, as notes repeat a few of them many times


class CodeLinker:
    """Sets `span.kb_id_` and `span._.codes` on the entities that have its labels."""

    def __init__(
        self, name: str, linker: Linker | None, *, labels: Iterable[str], threshold: float | None
    ) -> None:
        self.name = name
        self.entity_labels = frozenset(labels)
        self.threshold = threshold
        self._linker = linker
        self._ranked: dict[str, list[Code]] = {}
        CODES.register()

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        CODES.register()

    @property
    def linker(self) -> Linker:
        if self._linker is None:
            raise CnerError(
                f"{self.name} has no table. Source it from a folder made by `spacy cner linker`, "
                'or give it the config {"table": "drugs"}.'
            )
        return self._linker

    @linker.setter
    def linker(self, linker: Linker) -> None:
        self._linker, self._ranked = linker, {}

    def rank(self, mentions: Sequence[str]) -> list[list[Code]]:
        """Each mention's likeliest codes, best first, whether or not they pass the threshold."""
        if len(known := self._ranked) > _REMEMBERED:
            known = self._ranked = {}
        new = [mention for mention in dict.fromkeys(mentions) if mention not in known]
        known.update(zip(new, self.linker.rank(new), strict=True))
        return [list(known[mention]) for mention in mentions]

    def choose(self, ranked: Sequence[Code]) -> list[Code]:
        """Those of a mention's ranked codes that it is given."""
        return given(ranked, self.linker.threshold if self.threshold is None else self.threshold)

    def __call__(self, doc: Doc) -> Doc:
        places = self._mentions(doc)
        self._annotate(doc, places, iter(self.rank(list(places.values()))))
        return doc

    def pipe(self, docs: Iterable[Doc], *, batch_size: int = 128) -> Iterator[Doc]:
        for batch in batches_of(docs, batch_size):
            mentions = [self._mentions(doc) for doc in batch]
            ranked = iter(self.rank([text for each in mentions for text in each.values()]))
            for doc, places in zip(batch, mentions, strict=True):
                self._annotate(doc, places, ranked)
                yield doc

    def _links(self, label: str) -> bool:
        return label in self.entity_labels or usual_name(label) in self.entity_labels

    def _mentions(self, doc: Doc) -> dict[Offsets, str]:
        spans, strings = [*chain(doc.ents, *doc.spans.data.values())], doc.vocab.strings
        ours = {label for label in {span.label for span in spans} if self._links(strings[label])}
        if not ours:
            return {}
        places = [(span.start_char, span.end_char) for span in spans if span.label in ours]
        view = view_of(doc)
        return {place: view.text[slice(*view.from_source(*place))] for place in places}

    def _annotate(self, doc: Doc, places: Iterable[Offsets], ranked: Iterator[list[Code]]) -> None:
        """Replace whatever codes the spans had, so that one label never mixes two tables."""
        if not (codes := {place: self.choose(next(ranked)) for place in places}):
            return
        labels: dict[Offsets, dict[str, None]] = {place: {} for place in codes}

        def new_code(span: Span) -> int | None:
            if (place := (span.start_char, span.end_char)) not in codes:
                return None
            labels[place][span.label_] = None
            if not self._links(span.label_):
                return None
            return doc.vocab.strings.add(codes[place][0].code if codes[place] else "")

        for entity in doc.ents:
            if (code := new_code(entity)) is not None:
                for token in entity:
                    token.ent_kb_id = code
        for group in doc.spans.values():
            for index, span in enumerate(group):
                if (code := new_code(span)) is not None:
                    span.kb_id = code
                    group[index] = span
        for place, found in codes.items():
            self._write(doc, place, list(labels[place]), found)

    def _write(self, doc: Doc, place: Offsets, labels: list[str], codes: list[Code]) -> None:
        """Give codes to our spans at a place, and not to those of the other labels there."""
        for label in labels if len(labels) > 1 else ():
            if self._links(label):
                CODES.write_own(doc, place, label, [code._asdict() for code in codes])
            else:
                CODES.keep_apart(doc, place, label)
        if self._links(labels[0]):
            CODES.write(doc, [place], [[code._asdict() for code in codes]])

    def to_bytes(self, *, exclude: Iterable[str] = ()) -> bytes:
        return saving.to_bytes(self.linker)

    def from_bytes(self, data: bytes, *, exclude: Iterable[str] = ()) -> Self:
        self.linker = saving.from_bytes(data)
        return self

    def to_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> None:
        Path(path).mkdir(parents=True, exist_ok=True)
        (Path(path) / SAVED_FILE).write_bytes(self.to_bytes())

    def from_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> Self:
        return self.from_bytes((Path(path) / SAVED_FILE).read_bytes())


@Language.factory(
    FACTORY,
    default_config={"table": None, "labels": ["DRUG"], "threshold": None},
    assigns=["token.ent_kb_id", "span._.codes"],
)
def make_linker(
    nlp: Language, name: str, table: str | None, labels: list[str], threshold: float | None
) -> CodeLinker:
    """`table` is "drugs" for the built-in list of drugs, or None for a linker that is loaded.

    `threshold` is the least score of a code that is given; None leaves it to the kind of linker.
    """
    if table not in (None, "drugs"):
        raise CnerError(f'{name}: the only built-in table is "drugs". See `spacy cner linker`.')
    if threshold is not None and not 0 <= threshold <= 1:
        raise CnerError(f"{name}: the threshold is a probability, from 0 to 1.")
    linker = DrugLinker(built_in_drugs()) if table else None
    return CodeLinker(name, linker, labels=labels, threshold=threshold)

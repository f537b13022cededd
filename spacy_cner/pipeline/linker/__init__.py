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
        (doc,) = self.pipe([doc])
        return doc

    def pipe(self, docs: Iterable[Doc], *, batch_size: int = 128) -> Iterator[Doc]:
        for batch in batches_of(docs, batch_size):
            mentions = [self._mentions(doc) for doc in batch]
            ranked = iter(self.rank([text for each in mentions for text in each.values()]))
            for doc, places in zip(batch, mentions, strict=True):
                if places:
                    self._annotate(doc, {place: self.choose(next(ranked)) for place in places})
                yield doc

    def _mentions(self, doc: Doc) -> dict[Offsets, str]:
        spans = (s for s in chain(doc.ents, *doc.spans.values()) if s.label_ in self.entity_labels)
        if not (places := [(span.start_char, span.end_char) for span in spans]):
            return {}
        view = view_of(doc)
        return {place: view.text[slice(*view.from_source(*place))] for place in places}

    def _annotate(self, doc: Doc, codes: dict[Offsets, list[Code]]) -> None:
        """Replace whatever codes the spans had, so that one label never mixes two tables."""
        CODES.write(doc, codes, ([code._asdict() for code in found] for found in codes.values()))

        def best(span: Span) -> int:
            found = codes[span.start_char, span.end_char]
            return doc.vocab.strings.add(found[0].code if found else "")

        for entity in doc.ents:
            if entity.label_ in self.entity_labels:
                for token in entity:
                    token.ent_kb_id = best(entity)
        for group in doc.spans.values():
            for index, span in enumerate(group):
                if span.label_ in self.entity_labels:
                    span.kb_id = best(span)
                    group[index] = span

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

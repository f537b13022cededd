"""What a recogniser starts training with: its labels, its lexicon and its network's weights."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from spacy.tokens import Doc

from spacy_cner.architectures.pretrained import Pretrained, adapted_entries, read_entries
from spacy_cner.architectures.shim import Origins, TaggerShim
from spacy_cner.errors import CnerError
from spacy_cner.lexicon.clinical import Vote, clinical_entries
from spacy_cner.lexicon.entries import Entry, Evidence, Lexicon, entity_groups
from spacy_cner.lexicon.matching import Matcher
from spacy_cner.lexicon.starting import starting_lexicon, usual_entities
from spacy_cner.pipeline.ner.gold import (
    entities_in_view,
    entities_of,
    group_of,
    inner_entities_in_view,
    parts_of_speech_of,
)
from spacy_cner.pipeline.views import view_of

if TYPE_CHECKING:
    from spacy_cner.pipeline.ner.recogniser import Recogniser


class Start(NamedTuple):
    matcher: Matcher
    parts_of_speech: list[str]


@dataclass
class Initialiser:
    """Builds the shim's network for the training documents, in one of three ways."""

    shim: TaggerShim
    docs: Sequence[Doc]
    added_labels: Sequence[str]
    clinical_terms: bool

    @cached_property
    def notes(self) -> list[tuple[str, str]]:
        return [(view_of(doc).normalised, group_of(doc)) for doc in self.docs]

    @cached_property
    def evidence(self) -> Evidence:
        marks = entity_groups(
            (text[e.start : e.end], e.label, group)
            for doc, (text, group) in zip(self.docs, self.notes, strict=True)
            for e in (*entities_in_view(doc), *inner_entities_in_view(doc))
        )
        return Evidence({group for _, group in self.notes}, marks)

    def labels(self, first: Sequence[str] = ()) -> list[str]:
        seen = sorted({label for labels in self.evidence.marks.values() for label in labels})
        if not (labels := list(dict.fromkeys([*first, *self.added_labels, *seen]))):
            raise CnerError("The training data has no entities in doc.ents.")
        return labels

    def afresh(self, pretrained: Pretrained) -> Start:
        start, _ = self._start(self.labels(), pretrained.entries, Lexicon())
        self.shim.build(pretrained.sizes | self._sizes(start), pretrained.tensors)
        return start

    def from_base(self, base: Recogniser, folder: Path | None) -> Start:
        """Keep the base's labels and lexicon, and its weights as pretraining adapted them."""
        entries = adapted_entries(folder, base.shim) if folder else []
        # A kind of clinical term keeps the label that it has there.
        given = {e.term: e.label for e in base.lexicon.entries if e.source == "clinical"}
        votes = [(e.label, given.get(e.term)) for e in clinical_entries()]
        start, _ = self._start(
            self.labels(base.labels),
            entries,
            base.lexicon,
            votes=[vote for vote in votes if vote[1] in base.labels],
            parts_of_speech=base.cfg["pos"],
        )
        self._inherit(base, start, {})
        return start

    def from_starter(self, starter: Recogniser, folder: Path | None) -> Start:
        """Take the starter's weights and terms. Each label starts as its likest one there."""
        votes: list[Vote] = []
        for doc, found in zip(self.docs, starter.predict(self.docs), strict=True):
            given = {entity[:2]: entity.label for entity in entities_of(doc)}
            votes += [(entity.label, given.get(entity[:2])) for entity in found]
        entries = [*(read_entries(folder) if folder else ()), *starter.lexicon.entries]
        terms = usual_entities(starter.lexicon)
        start, names = self._start(self.labels(), entries, Lexicon(), terms=terms, votes=votes)
        self._inherit(starter, start, {label: kind for kind, label in reversed(names.items())})
        return start

    def _start(
        self,
        labels: Sequence[str],
        entries: Sequence[Entry],
        base: Lexicon,
        *,
        terms: Sequence[Entry] = (),
        votes: Sequence[Vote] = (),
        parts_of_speech: Sequence[str] = (),
    ) -> tuple[Start, dict[str, str]]:
        listed = [*terms, *clinical_entries()] if self.clinical_terms else []
        lexicon, names = starting_lexicon(
            entries, base, listed, self.notes, self.evidence, labels, votes
        )
        kinds = sorted({e.label for e in lexicon.entries if e.source == "clinical"} - {*labels})
        docs = self.docs if self.shim.parts.pos else ()
        tagged = sorted({tag for doc in docs for tag in parts_of_speech_of(doc)})
        tags = list(filter(None, dict.fromkeys([*parts_of_speech, *tagged])))
        return Start(Matcher(lexicon, labels, kinds), tags), names

    def _sizes(self, start: Start) -> dict[str, int]:
        return {
            "labels": len(start.matcher.labels),
            "kinds": len(start.matcher.kinds),
            "parts_of_speech": len(start.parts_of_speech),
            "nested": any(map(inner_entities_in_view, self.docs)),
        }

    def _inherit(self, parent: Recogniser, start: Start, old_names: dict[str, str]) -> None:
        def origins(new: Sequence[str], old: Sequence[str]) -> dict[int, int]:
            names = (old_names.get(name, name) for name in new)
            return {number: old.index(name) for number, name in enumerate(names) if name in old}

        ours, theirs = start.matcher, parent.matcher
        labels, matches = origins(ours.labels, theirs.labels), origins(ours.names, theirs.names)
        self.shim.inherit(parent.shim.network, self._sizes(start), Origins(labels, matches))

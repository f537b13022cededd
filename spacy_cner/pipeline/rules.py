"""What the rule components share: the spans they mark, and the phrases that a user adds."""

import json
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Self

from spacy.tokens import Doc

from spacy_cner.errors import CnerError
from spacy_cner.pipeline.attributes import SpanAttribute
from spacy_cner.pipeline.nesting import Labelled, holders_of, labelled
from spacy_cner.pipeline.phrases import MAX_PHRASE_LENGTH, Entry, entries, read_entries
from spacy_cner.text.entity import Offsets
from spacy_cner.text.view import View

FORMAT_VERSION = 1
_SAVED_FILE = "added.json"

Source = str | Path | Mapping[str, str | Iterable[str]]

# Span groups that our components fill with something other than entities.
OTHER_GROUPS = ("sections", "cner_sections", "values", "cner_values")


class Entities(NamedTuple):
    """The spans that a rule component marks, by their offsets in `doc.text`."""

    outer: dict[Offsets, int]  # the label of each span that is no inner entity
    inner: dict[Labelled, Offsets]  # each inner entity, with the outermost that holds it

    @property
    def places(self) -> Collection[Offsets]:
        return [*self.outer, *(each[:2] for each in self.inner)] if self.inner else self.outer


def entities_of(doc: Doc, span_groups: list[str] | None = None) -> Entities:
    """Return the spans of `doc.ents` and `span_groups`.

    None stands for every group but `OTHER_GROUPS`.
    """
    ents = labelled(doc.ents)
    outer, inner = {(start, end): label for start, end, label in ents}, {}
    for name, spans in doc.spans.data.items():
        is_read = name not in OTHER_GROUPS if span_groups is None else name in span_groups
        if is_read and (group := labelled(spans)) != ents:
            holders = holders_of(group, set(ents), name)
            for index, span in enumerate(group):
                if index not in holders:
                    outer[span[:2]] = span[2]
                elif span != (holder := group[holders[index]]):
                    inner[span] = holder[:2]
    return Entities(outer, inner)


def write_inner(
    attribute: SpanAttribute, doc: Doc, entities: Entities, values: Iterable[Any]
) -> None:
    """Give each inner entity its value, which no span of another label at its offsets shares."""
    counts = Counter(entities.places)
    for (start, end, label), value in zip(entities.inner, values, strict=True):
        if counts[start, end] > 1:
            attribute.write_own(doc, (start, end), doc.vocab.strings[label], value)
        else:
            attribute.write(doc, [(start, end)], [value])


def places_in_view(view: View, spans: Iterable[Offsets]) -> list[Offsets]:
    """Return the offsets in the clean view of spans that are given by offsets in `doc.text`."""
    places = list(spans)
    if view.starts is None or view.ends is None or not places:
        return places
    # As `View.from_source`, for all of them at once.
    starts, ends = zip(*places, strict=True)
    firsts = view.ends.searchsorted(starts, "right")
    stops = view.starts.searchsorted(ends).clip(min=firsts)
    return list(zip(firsts.tolist(), stops.tolist(), strict=True))


class PhraseComponent[Rules](ABC):
    """A component whose rules take a user's phrases, which it checks and saves with the pipeline.

    `attribute` is registered whenever the component is made or unpickled.
    """

    attribute: ClassVar[SpanAttribute]

    def __init__(self, name: str) -> None:
        self.name = name
        self.attribute.register()
        self._use([])

    @abstractmethod
    def _compile(self, added: list[Entry]) -> Rules:
        """Return the rules for the built-in phrases and the added ones."""

    @abstractmethod
    def _fault(self, entry: Entry) -> str | None:
        """Return why a user's entry cannot be used, or None if it can."""

    @cached_property
    def _rules(self) -> Rules:
        """Compiled at first use, so loading does it once, and child processes all at one time."""
        return self._compile(self._added)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_rules"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Extensions belong to the process, so an unpickled component must register its own.
        self.__dict__.update(state)
        self.attribute.register()

    def _use(self, added: list[Entry]) -> None:
        self._added = added
        vars(self).pop("_rules", None)

    def _add(self, source: Source) -> None:
        """Add all phrases of a file or a mapping, or none if one is at fault."""
        if isinstance(source, Mapping):
            placed = [
                (f"{self.name}, under {key!r}", entry)
                for key, listed in source.items()
                for entry in entries(key, [listed] if isinstance(listed, str) else listed)
            ]
        else:
            placed = read_entries(Path(source))
        for place, entry in placed:
            if len(entry.phrase) > MAX_PHRASE_LENGTH:
                raise CnerError(f"{place}: a phrase is over {MAX_PHRASE_LENGTH} characters long.")
            if fault := self._fault(entry):
                raise CnerError(f"{place}: {fault}")
        self._use([*self._added, *(entry for _, entry in placed)])

    def to_bytes(self, *, exclude: Iterable[str] = ()) -> bytes:
        saved = {"format_version": FORMAT_VERSION, "added": self._added}
        return json.dumps(saved, ensure_ascii=False).encode("utf-8")

    def from_bytes(self, data: bytes, *, exclude: Iterable[str] = ()) -> Self:
        try:
            saved = json.loads(data)
            version = saved["format_version"]
            added = None
            if version == FORMAT_VERSION:
                # Folded again, since an earlier release left traditional characters as they were.
                added = [
                    entry for key, phrase in saved["added"] for entry in entries(key, [phrase])
                ]
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise CnerError(f"The saved phrases of {self.name} are damaged.") from error
        if added is None:
            raise CnerError(
                f"{self.name} was saved in format {version}, and this spacy-cner reads format "
                f"{FORMAT_VERSION}. Upgrade spacy-cner."
            )
        self._use(added)
        return self

    def to_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> None:
        Path(path).mkdir(parents=True, exist_ok=True)
        (Path(path) / _SAVED_FILE).write_bytes(self.to_bytes())

    def from_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> Self:
        return self.from_bytes((Path(path) / _SAVED_FILE).read_bytes())


class RuleComponent[Rules](PhraseComponent[Rules]):
    """Sets `attribute` on each entity from the document's characters, whatever its tokens."""

    def __init__(self, name: str, *, span_groups: list[str] | None = None) -> None:
        super().__init__(name)
        self.span_groups = span_groups

    @abstractmethod
    def __call__(self, doc: Doc) -> Doc: ...

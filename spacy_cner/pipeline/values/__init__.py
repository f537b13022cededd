"""The `cner_values` component: results, doses, dates, sizes and stages, and their entities."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from copy import deepcopy

from spacy.language import Language
from spacy.tokens import Doc, Span

from spacy_cner.errors import CnerError
from spacy_cner.pipeline.attributes import DETAILS
from spacy_cner.pipeline.phrases import Entry
from spacy_cner.pipeline.rules import (
    Entities,
    PhraseComponent,
    Source,
    entities_of,
    places_in_view,
    write_inner,
)
from spacy_cner.pipeline.values.finding_patterns import OWN_SIZE
from spacy_cner.pipeline.values.keys import SPANS_KEY, VALUE_LABELS, Details
from spacy_cner.pipeline.values.reading import NoteReader, add_new, reader_with
from spacy_cner.pipeline.values.records import Mention, Role, Value
from spacy_cner.pipeline.values.vocabulary import fault_of
from spacy_cner.pipeline.views import view_of
from spacy_cner.text.entity import Offsets
from spacy_cner.text.label_names import usual_name
from spacy_cner.text.view import View

DEFAULT_LABELS = {
    "test": ["LAB", "MARKER", "EXAM", "TEST"],
    "drug": ["DRUG", "REGIMEN", "TREATMENT"],
    "examination": ["IMAGING", "ENDOSCOPY"],
    "procedure": ["OPERATION"],
    "problem": ["DISEASE", "SYMPTOM"],
    "site": ["ANATOMY", "BODY"],
}


class Values(PhraseComponent[NoteReader]):
    """Fills `doc.spans["values"]`, and sets `span._.details` on those spans and on entities."""

    attribute = DETAILS

    def __init__(
        self,
        name: str = "cner_values",
        *,
        labels: Mapping[str, list[str]] = DEFAULT_LABELS,
        span_groups: list[str] | None = None,
    ) -> None:
        super().__init__(name)
        self.span_groups = span_groups
        self._roles = _roles_of(name, labels)

    def add_abbreviations(self, source: Source) -> None:
        """Add units, routes and frequencies from a file, or from `{"route oral": ["送服"]}`."""
        self._add(source)

    def _compile(self, added: list[Entry]) -> NoteReader:
        return reader_with(tuple(added))

    def _fault(self, entry: Entry) -> str | None:
        return fault_of(entry)

    def read(self, doc: Doc) -> tuple[dict[Offsets, Mention], list[Value]]:
        """Return the outermost entities that can have details, and the values with their owners.

        The keys are offsets in `doc.text`. Mentions and values hold offsets in the clean view.
        """
        return self._read(doc, entities_of(doc, self.span_groups))

    def _read(self, doc: Doc, entities: Entities) -> tuple[dict[Offsets, Mention], list[Value]]:
        mentions = self._mentions(doc, entities.outer, entities.outer)
        return mentions, self._rules(view_of(doc).text, list(mentions.values()))

    def _mentions[Key](
        self, doc: Doc, labels: dict[Key, int], offsets: Iterable[Offsets]
    ) -> dict[Key, Mention]:
        view, site = view_of(doc), Role.SITE
        text, roles, names = view.text, {}, {}
        for label in set(labels.values()):
            name = doc.vocab.strings[label]
            names[label] = name.upper()
            roles[label] = self._roles.get(names[label]) or self._roles.get(usual_name(name))
        places = places_in_view(view, offsets)
        return {
            key: Mention(start, end, role, end, {}, names[label])
            for (key, label), (start, end) in zip(labels.items(), places, strict=True)
            if start < end and (role := roles[label])
            # 子宫大小5×4cm is the organ's size, but 肝右叶3cm a lesion's.
            if role is not site or text.startswith(OWN_SIZE, end)
        }

    def _read_inner(
        self, doc: Doc, entities: Entities, outer: dict[Offsets, Mention], values: list[Value]
    ) -> list[Details]:
        """Return the details of the inner entities, and add to `values` those only they have."""
        view = view_of(doc)
        labels = {each: each[2] for each in entities.inner}
        mentions = self._mentions(doc, labels, (each[:2] for each in labels))
        families = defaultdict(list)
        for key, mention in mentions.items():
            families[entities.inner[key]].append(mention)
        found = [
            value
            for place, family in families.items()
            for value in self._rules.read_inner(view.text, family, outer.get(place))
        ]
        for value in found:
            _complete({}, value, view)
        add_new(values, found)
        return [mentions[key].details if key in mentions else {} for key in labels]

    def __call__(self, doc: Doc) -> Doc:
        entities = entities_of(doc, self.span_groups)
        mentions, values = self._read(doc, entities)
        view = view_of(doc)
        inner = self._read_inner(doc, entities, mentions, values) if entities.inner else []
        by_character = len(doc) == len(view.source)
        spans = []
        details: dict[Offsets, Details] = {}
        if SPANS_KEY in doc.spans:  # details from an earlier run may no longer hold
            details = {place: {} for place in entities.outer}
        for value in values:
            start, end = place = view.to_source(value.start, value.end)
            own = value.details.copy()
            if value.label in ("RESULT", "SIZE"):
                _complete(own, value, view)
            if by_character:
                span = Span(doc, start, end, value.label, span_id=value.vital_sign)
            else:
                span = _covering(doc, start, end, value)
                place = span.start_char, span.end_char
            spans.append(span)
            details[place] = details[place] | own if place in details else own
        for place, mention in mentions.items():
            if mention.details:
                details[place] = mention.details
        # Another component's group of this name stays.
        is_ours = all(span.label_ in VALUE_LABELS for span in doc.spans.get(SPANS_KEY, ()))
        doc.spans[SPANS_KEY if is_ours else f"cner_{SPANS_KEY}"] = spans
        DETAILS.write(doc, details, details.values())
        if inner:
            write_inner(DETAILS, doc, entities, map(deepcopy, inner))
        return doc


def _covering(doc: Doc, start: int, end: int, value: Value) -> Span:
    """Return the span of the tokens that hold a value, which a host's words may not fit."""
    span = doc.char_span(start, end, value.label, alignment_mode="expand", span_id=value.vital_sign)
    assert span is not None
    return span


def _complete(details: Details, value: Value, view: View) -> None:
    """Give a value's `details` and its owners' the result as written, or a list of their own."""
    everyone = [details, *[owner.details for owner in value.owners]]
    if value.label == "RESULT":
        start, end = view.to_source(value.result_start or value.start, value.end)
        for each in everyone:
            each["result"] = view.source[start:end]
    elif sizes := details.get("size_mm"):
        for each in everyone:
            each["size_mm"] = sizes.copy()


def _roles_of(name: str, labels: Mapping[str, list[str]]) -> dict[str, Role]:
    roles: dict[str, Role] = {}
    for role, listed in labels.items():
        if role not in Role:
            raise CnerError(f"{name}: {role!r} in `labels` is not one of {', '.join(Role)}.")
        for label in listed:
            if roles.setdefault(label.upper(), Role(role)) != role:
                raise CnerError(
                    f"{name}: `labels` lists {label!r} under both {roles[label.upper()]} and "
                    f"{role}. A role that you do not set keeps its default labels."
                )
    return roles


@Language.factory(
    "cner_values",
    default_config={"labels": DEFAULT_LABELS, "span_groups": None},
    assigns=["doc.spans", "span._.details"],
)
def make_values(
    nlp: Language, name: str, labels: dict[str, list[str]], span_groups: list[str] | None
) -> Values:
    """`labels` lists the entity labels of each role. `span_groups` is as in `cner_assertion`."""
    return Values(name, labels=labels, span_groups=span_groups)

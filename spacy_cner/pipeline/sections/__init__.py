"""The `cner_sections` component."""

from itertools import pairwise
from weakref import WeakKeyDictionary

from spacy.language import Language
from spacy.tokens import Doc, Span, SpanGroup

from spacy_cner.pipeline.attributes import SECTION
from spacy_cner.pipeline.phrases import Entry
from spacy_cner.pipeline.rules import RuleComponent, Source, entities_of, places_in_view
from spacy_cner.pipeline.sections.headings import (
    Heading,
    HeadingFinder,
    bare,
    sections_of,
    start_of,
)
from spacy_cner.pipeline.views import view_of
from spacy_cner.text.view import View

# Kept for `cner_assertion`, which ends its scopes at headings.
FOUND_HEADINGS: WeakKeyDictionary[Doc, list[Heading]] = WeakKeyDictionary()
_OURS = {"source": "cner_sections"}


class Sections(RuleComponent[HeadingFinder]):
    """Sets `doc.spans["sections"]`, and `span._.section` to the section an entity starts in."""

    attribute = SECTION

    def add_headings(self, source: Source) -> None:
        """Add headings from a file, or from a mapping of section names to headings."""
        self._add(source)

    def __call__(self, doc: Doc) -> Doc:
        view = view_of(doc)
        headings = FOUND_HEADINGS[doc] = self._rules(view.text)
        spans = _section_spans(doc, view, headings)
        # Another component's group of this name stays. Ours loses its `attrs` in JSON.
        other = doc.spans.get("sections")
        is_ours = other is None or other.attrs == _OURS or list(other) == spans
        key = "sections" if is_ours else "cner_sections"
        doc.spans[key] = SpanGroup(doc, name=key, attrs=_OURS, spans=spans)
        if entities := entities_of(doc, self.span_groups).places:
            SECTION.write(doc, entities, sections_of(places_in_view(view, entities), headings))
        return doc

    def _compile(self, added: list[Entry]) -> HeadingFinder:
        return HeadingFinder(added)

    def _fault(self, entry: Entry) -> str | None:
        if not entry.key:
            return "the section's name is missing."
        return None if bare(entry.phrase) else "a heading holds nothing but punctuation."


def _section_spans(doc: Doc, view: View, headings: list[Heading]) -> list[Span]:
    """Return a span for each section, from its heading to its last word."""
    spans: list[Span] = []
    starts = [start_of(view.text, heading) for heading in headings]
    for (start, limit), (_, _, name) in zip(
        pairwise([*starts, len(view.text)]), headings, strict=True
    ):
        end = start + len(view.text[start:limit].rstrip())
        if name is None or end == start:
            continue
        span = doc.char_span(*view.to_source(start, end), name, alignment_mode="expand")
        if span is None:
            continue
        if spans and spans[-1].end > span.start:  # A token that two sections share is the later's.
            earlier = spans.pop()
            if earlier.start < span.start:
                spans.append(Span(doc, earlier.start, span.start, earlier.label))
        spans.append(span)
    return spans


@Language.factory(
    "cner_sections", default_config={"span_groups": None}, assigns=["span._.section", "doc.spans"]
)
def make_sections(nlp: Language, name: str, span_groups: list[str] | None) -> Sections:
    """`span_groups` names the groups to mark beside `doc.ents`. See `entities_of`."""
    return Sections(name, span_groups=span_groups)

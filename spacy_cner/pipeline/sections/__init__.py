"""The `cner_sections` component."""

from collections.abc import Iterable

from spacy.language import Language
from spacy.tokens import Doc

from spacy_cner.pipeline.attributes import SECTION
from spacy_cner.pipeline.phrases import Entry
from spacy_cner.pipeline.rules import RuleComponent, Source
from spacy_cner.pipeline.sections.headings import HeadingFinder, bare, sections_of
from spacy_cner.text.entity import Offsets


class Sections(RuleComponent):
    """Sets `span._.section` to the section that a span starts in, or None outside any."""

    attribute = SECTION

    def add_headings(self, source: Source) -> None:
        """Add headings from a file, or from a mapping of section names to headings."""
        self._add(source)

    def _compile(self, added: list[Entry]) -> None:
        self._finder = HeadingFinder(added)

    def _fault(self, entry: Entry) -> str | None:
        if not entry.key:
            return "the section's name is missing."
        return None if bare(entry.phrase) else "a heading holds nothing but punctuation."

    def _values(self, doc: Doc, text: str, spans: dict[Offsets, int]) -> Iterable[str | None]:
        return sections_of(spans, self._finder(text))


@Language.factory("cner_sections", default_config={"span_groups": None}, assigns=["span._.section"])
def make_sections(nlp: Language, name: str, span_groups: list[str] | None) -> Sections:
    """`span_groups` names the groups to mark beside `doc.ents`; None means all of them."""
    return Sections(name, span_groups=span_groups)

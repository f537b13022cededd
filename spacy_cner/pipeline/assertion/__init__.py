"""The `cner_assertion` component."""

from collections.abc import Iterable

from spacy.language import Language
from spacy.tokens import Doc

from spacy_cner.pipeline.assertion.cues import ROLES, Cues, role_of
from spacy_cner.pipeline.assertion.scopes import assertions_of
from spacy_cner.pipeline.attributes import ASSERTION, SECTION, stored_under
from spacy_cner.pipeline.phrases import Entry
from spacy_cner.pipeline.rules import RuleComponent, Source
from spacy_cner.pipeline.sections.headings import HeadingFinder, sections_of
from spacy_cner.text.entity import Offsets


class Assertion(RuleComponent):
    """Sets `span._.assertion` to present, absent, possible, history or family."""

    attribute = ASSERTION

    def add_cues(self, source: Source) -> None:
        """Add cues from a file, or from a mapping of roles to phrases."""
        self._add(source)

    def _compile(self, added: list[Entry]) -> None:
        self._cues = Cues(added)
        self._headings = HeadingFinder()

    def _fault(self, entry: Entry) -> str | None:
        if role_of(entry) in ROLES:
            return None
        return f"unknown role. Put one of these before the phrases: {', '.join(ROLES)}."

    def _values(self, doc: Doc, text: str, spans: dict[Offsets, int]) -> Iterable[str | None]:
        headings = self._headings(text)
        # What `cner_sections` set wins, as it knows the user's own headings.
        keys = [stored_under(SECTION.stored_name, place) for place in spans]
        sections = list(map(doc.user_data.get, keys, sections_of(spans, headings), strict=True))
        return assertions_of(text, spans, sections, headings, self._cues)


@Language.factory(
    "cner_assertion", default_config={"span_groups": None}, assigns=["span._.assertion"]
)
def make_assertion(nlp: Language, name: str, span_groups: list[str] | None) -> Assertion:
    """`span_groups` names the groups to mark beside `doc.ents`; None means all of them."""
    return Assertion(name, span_groups=span_groups)

"""The `cner_assertion` component.

`cues.txt` lists the words and `cues.py` compiles them. For each document, `note.py` masks the
entities, `forms.py` reads the answers on forms, and `scopes.py` finds the cues, asks `forward.py`
and `backward.py` how far each reaches, and picks each entity's assertion. `lists.py` tells
`forward.py` which punctuation only parts the items of a list. Inner entities take no part in all
that, and `inner.py` gives them their assertions afterwards.
"""

from functools import cache

from spacy.language import Language
from spacy.tokens import Doc

from spacy_cner.pipeline.assertion.cues import (
    ASSERTION_ROLES,
    ASSERTIONS,
    OTHER_ROLES,
    ROLES,
    Cues,
    role_of,
)
from spacy_cner.pipeline.assertion.inner import Inner, inner_assertions
from spacy_cner.pipeline.assertion.note import Note
from spacy_cner.pipeline.assertion.scopes import assertions_of
from spacy_cner.pipeline.attributes import ASSERTION, SECTION, stored_under
from spacy_cner.pipeline.phrases import Entry
from spacy_cner.pipeline.rules import (
    RuleComponent,
    Source,
    entities_of,
    places_in_view,
    write_inner,
)
from spacy_cner.pipeline.sections import FOUND_HEADINGS
from spacy_cner.pipeline.sections.headings import HeadingFinder, sections_of
from spacy_cner.pipeline.views import view_of
from spacy_cner.text.label_names import usual_name

_built_in_headings = cache(HeadingFinder)


class Assertion(RuleComponent[Cues]):
    """Sets `span._.assertion` to one of `ASSERTIONS`."""

    attribute = ASSERTION

    def add_cues(self, source: Source) -> None:
        """Add cues from a file, or from a mapping of roles to phrases."""
        self._add(source)

    def __call__(self, doc: Doc) -> Doc:
        marked = entities_of(doc, self.span_groups)
        if not (spans := marked.outer):
            return doc
        view = view_of(doc)
        places = places_in_view(view, spans)
        # What `cner_sections` found and set wins, as it knows the user's own headings.
        if (headings := FOUND_HEADINGS.get(doc)) is None:
            headings = _built_in_headings()(view.text)
        name = SECTION.stored_name
        keys = [stored_under(name, span) for span in spans]
        sections = map(doc.user_data.get, keys, sections_of(places, headings), strict=True)

        names = {label: usual_name(doc.vocab.strings[label]) for label in set(spans.values())}
        entities = dict(zip(places, map(names.__getitem__, spans.values()), strict=True))
        note = Note(view.text, entities, headings, self._rules)
        found = assertions_of(note, entities, dict(zip(places, sections, strict=True)))
        ASSERTION.write(doc, spans, map(found.__getitem__, places))
        if marked.inner:
            in_view = dict(zip(spans, places, strict=True))
            own = places_in_view(view, (each[:2] for each in marked.inner))
            inner = [
                Inner(place, usual_name(doc.vocab.strings[label]), in_view[outer])
                for place, ((_, _, label), outer) in zip(own, marked.inner.items(), strict=True)
            ]
            write_inner(ASSERTION, doc, marked, inner_assertions(note, inner, found))
        return doc

    def _compile(self, added: list[Entry]) -> Cues:
        return Cues(added)

    def _fault(self, entry: Entry) -> str | None:
        if role_of(entry) in ROLES:
            return None
        return (
            "unknown role. A role such as `absent before` joins an assertion "
            f"({', '.join(ASSERTIONS[:-1])}) to one of: {', '.join(ASSERTION_ROLES)}. "
            f"The other roles are: {', '.join(OTHER_ROLES)}."
        )


@Language.factory(
    "cner_assertion", default_config={"span_groups": None}, assigns=["span._.assertion"]
)
def make_assertion(nlp: Language, name: str, span_groups: list[str] | None) -> Assertion:
    """`span_groups` names the groups to mark beside `doc.ents`. See `entities_of`."""
    return Assertion(name, span_groups=span_groups)

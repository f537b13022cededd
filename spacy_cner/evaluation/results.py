"""Running a pipeline over labelled records, and comparing its entities with the answers."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from typing import NamedTuple

from spacy.language import Language

from spacy_cner.corpus import Record
from spacy_cner.errors import CnerError
from spacy_cner.evaluation.pairing import Match, match
from spacy_cner.pipeline.attributes import CONFIDENCE
from spacy_cner.pipeline.nesting import nested_ents
from spacy_cner.pipeline.tokenizer import text_of
from spacy_cner.text.entity import Entity

# A corpus with no symptoms labels the body part within one: 腹 where a model may label 腹痛.
OUTER, INNER = "SYMPTOM", "ANATOMY"
# The factories whose components describe entities, and never change them.
_DESCRIBERS = ("cner_sentences", "cner_sections", "cner_assertion", "cner_values", "cner_linker")


class LeftOut(NamedTuple):
    """Mentions with an ignored label, and `INNER` answers inside ignored `OUTER` predictions."""

    predictions: Sequence[Entity] = ()
    answers: Sequence[Entity] = ()
    inside: Sequence[Entity] = ()


@dataclass(frozen=True)
class Result:
    """One record's answers and predictions: those that are scored, and those that are not."""

    record: Record
    gold: Sequence[Entity]
    predicted: Sequence[Entity]
    left_out: LeftOut

    @cached_property
    def matches(self) -> list[Match]:
        return match(self.gold, self.predicted)

    def text_of(self, mention: Entity) -> str:
        return self.record.text[mention.start : mention.end]


def predict(nlp: Language, records: Sequence[Record]) -> Iterator[list[Entity]]:
    """Each record's `doc.ents`, each followed by its inner entities, in character offsets."""
    # Only those at the end are left out, since the others may feed a host's component.
    last_first = reversed(nlp.pipe_names)
    unused = takewhile(lambda name: nlp.get_pipe_meta(name).factory in _DESCRIBERS, last_first)
    docs = iter(nlp.pipe((record.text for record in records), disable=list(unused)))
    for record in records:
        try:
            doc = next(docs)
        except MemoryError, OSError:
            raise
        except Exception as error:
            # Its message may quote the patient's text.
            cause = f"the pipeline raised {type(error).__name__} on this record or one soon after"
            raise CnerError(f"{record.where}: {cause}.") from None
        if text_of(doc) != record.text:
            raise CnerError(
                f"{record.where}: the pipeline changed the text, so offsets cannot match."
            )
        spans = (span for span, _ in nested_ents(doc))
        yield [Entity(s.start_char, s.end_char, s.label_, CONFIDENCE.get(s)) for s in spans]


def compare(
    record: Record,
    predicted: Sequence[Entity],
    *,
    ignore: Collection[str] = (),
    keep_inside: bool = False,
    outermost: bool = False,
) -> Result:
    """A record's result, without the labels in `ignore`, which may be in any letter case.

    With `outermost`, inner answers and inner predictions are not scored.
    """
    ignored = {label.upper() for label in ignore}
    gold = list(dict.fromkeys(Entity(e.start, e.end, e.label) for e in record.entities))
    if outermost:
        inner = inner_answers(record)
        gold = [answer for answer in gold if answer[:3] not in inner]
        predicted = divide_nested(predicted)[0]
    answers, gold = _divide(gold, lambda m: m.label.upper() in ignored)
    predictions, predicted = _divide(predicted, lambda m: m.label.upper() in ignored)

    outer = [m for m in predictions if m.label.upper() == OUTER and not keep_inside]
    reach = {offset: m.end for m in outer for offset in range(m.start, m.end)}

    def is_inside(mention: Entity) -> bool:
        return mention.label.upper() == INNER and mention.end <= reach.get(mention.start, 0)

    inside, gold = _divide(gold, is_inside)
    also_inside, predicted = _divide(predicted, is_inside)
    return Result(record, gold, predicted, LeftOut(predictions + also_inside, answers, inside))


def inner_answers(record: Record) -> set[tuple[int, int, str]]:
    """The offsets and label of each answer that lies wholly inside one of the outermost."""
    return {entity[:3] for entity in record.nested} - {entity[:3] for entity in record.flat}


def divide_nested(predicted: Sequence[Entity]) -> tuple[list[Entity], list[Entity]]:
    """The outermost predictions, and the inner ones."""
    outer: list[Entity] = []
    inner: list[Entity] = []
    for mention in predicted:
        (inner if outer and mention.start < outer[-1].end else outer).append(mention)
    return outer, inner


def _divide(
    mentions: Sequence[Entity], test: Callable[[Entity], bool]
) -> tuple[list[Entity], list[Entity]]:
    return [m for m in mentions if test(m)], [m for m in mentions if not test(m)]


def seen_in(training: Iterable[Record]) -> Callable[[str], bool]:
    """Whether a text is, exactly, that of an entity of any label in these records."""
    return {r.text[e.start : e.end] for r in training for e in r.entities}.__contains__


def seen_by(nlp: Language) -> Callable[[str], bool] | None:
    """Like `seen_in`, from the lexicon of the pipeline's `cner` component; None if it has none."""
    for name, pipe in nlp.pipeline:
        if nlp.get_pipe_meta(name).factory == "cner":
            return pipe.lexicon.seen  # type: ignore[attr-defined]
    return None

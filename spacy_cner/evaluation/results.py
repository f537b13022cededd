"""Running a pipeline over labelled records, and comparing its entities with the answers."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from spacy.language import Language

from spacy_cner.corpus import Record
from spacy_cner.errors import CnerError
from spacy_cner.evaluation.pairing import Match, match
from spacy_cner.pipeline.attributes import CONFIDENCE
from spacy_cner.text.entity import Entity

# A corpus with no symptoms labels the body part within one: 腹 where a model may label 腹痛.
OUTER, INNER = "SYMPTOM", "ANATOMY"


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
    """Each record's `doc.ents`, in character offsets."""
    docs = iter(nlp.pipe(record.text for record in records))
    for record in records:
        try:
            doc = next(docs)
        except MemoryError, OSError:
            raise
        except Exception as error:
            # Its message may quote the patient's text.
            cause = f"the pipeline raised {type(error).__name__} on this record or one soon after"
            raise CnerError(f"{record.where}: {cause}.") from None
        if doc.text != record.text:
            raise CnerError(
                f"{record.where}: the pipeline changed the text, so offsets cannot match."
            )
        yield [Entity(e.start_char, e.end_char, e.label_, CONFIDENCE.get(e)) for e in doc.ents]


def compare(
    record: Record,
    predicted: Sequence[Entity],
    *,
    ignore: Collection[str] = (),
    keep_inside: bool = False,
) -> Result:
    """A record's result, without the labels in `ignore`, which may be in any letter case."""
    ignored = {label.upper() for label in ignore}
    gold = list(dict.fromkeys(Entity(e.start, e.end, e.label) for e in record.entities))
    answers, gold = _divide(gold, lambda m: m.label.upper() in ignored)
    predictions, predicted = _divide(predicted, lambda m: m.label.upper() in ignored)

    outer = [m for m in predictions if m.label.upper() == OUTER and not keep_inside]
    reach = {offset: m.end for m in outer for offset in range(m.start, m.end)}
    inside, gold = _divide(gold, lambda m: m.label.upper() == INNER and m.end <= reach.get(m[0], 0))
    return Result(record, gold, predicted, LeftOut(predictions, answers, inside))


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

"""The pattern for every value that can be known without an entity."""

from itertools import count

from spacy_cner.pipeline.values.finding_patterns import SIZE, STAGE, TNM
from spacy_cner.pipeline.values.number_patterns import JOINED_DATE, NUMERALS, unnamed
from spacy_cner.pipeline.values.order_patterns import DOSE, FREQUENCY, ROUTE
from spacy_cner.pipeline.values.result_patterns import LONE_PRESSURE, LONE_RESULT
from spacy_cner.pipeline.values.time_patterns import COUNTED_FREQUENCY, DATE, DURATION
from spacy_cner.pipeline.values.vital_patterns import VITAL_NAMES, VITAL_START

_serial = count()


def _one_of(**patterns: str) -> str:
    """Each group's name is a label and a number, since names cannot repeat."""
    groups = (f"(?P<{label}_{next(_serial)}>{unnamed(each)})" for label, each in patterns.items())
    return f"(?:{'|'.join(groups)})"


def _characters(at: int) -> str:
    """The first or the second characters of routes, frequencies and vital signs, for a class."""
    vital = "".join(sorted({name[at : at + 1] for name in VITAL_NAMES}))
    return f"{vital}<<route:{at}>><<frequency:{at}>>"


_NUMERALS = f"{NUMERALS}半数几"
_OPENERS = "每隔双日ⅱⅲⅳ"  # of counted frequencies and of stages
# What can follow one of those.
_SECONDS = rf"{_NUMERALS}〇零○年月日天周星个小分秒晚晨早余多次期至到或隔双≤<~\-+/a-z\d "

_AT_DIGIT = _one_of(
    DATE=DATE,
    SIZE=SIZE,
    RESULT=f"{LONE_RESULT}|{LONE_PRESSURE}",
    FREQUENCY=COUNTED_FREQUENCY,
    DURATION=f"(?<![a-z]){DURATION}",
    DOSE=DOSE,
    STAGE=STAGE,
)
_AT_NUMERAL = _one_of(DATE=DATE, FREQUENCY=FREQUENCY, DURATION=DURATION, STAGE=STAGE)
# Alone, iv is a numeral and st a part of the ECG, so short abbreviations need a drug or a dose.
_AT_LETTER = _one_of(
    TNM=TNM,
    STAGE=STAGE,
    VITAL=VITAL_START,
    FREQUENCY=rf"(?=q|[a-z.]{{3}}){FREQUENCY}",
    ROUTE=rf"(?=po|[a-z.]{{3}}){ROUTE}",
)
_AT_WORD = _one_of(VITAL=VITAL_START, ROUTE=ROUTE, FREQUENCY=FREQUENCY, STAGE=f"(?=[ⅱⅲⅳ]){STAGE}")
_AFTER_TNM = _one_of(STAGE=STAGE)

# `re` skips in C to the next character of a class that opens a pattern. So the match is just that
# character, which chooses among a few patterns, and the value is the group that looks ahead.
ANY_VALUE = rf"""[\da-z{_NUMERALS}{_OPENERS}{_characters(0)}](?:
    (?<=[^\da-z])(?=[{_SECONDS}{_characters(1)}])
    (?: (?<=[{_NUMERALS}])(?<![{NUMERALS}].)(?<=(?={_AT_NUMERAL}).) | (?<=(?={_AT_WORD}).) )
  | (?<=\d)(?:(?<!\d\d)(?<!\d\.\d)(?!\d{{0,2}}+(?:[。;、:)%]|\.\D|,\D))|(?<={JOINED_DATE}.))
    (?<=(?={_AT_DIGIT}).)
  | (?<=[a-z])(?:(?<![a-z].)(?<=(?={_AT_LETTER}).)|(?<=m[xo].)(?<=(?={_AFTER_TNM}).))
)"""

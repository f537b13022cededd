"""The learning rate's schedule, in a form that also serves training from Python."""

import sys
from collections.abc import Iterable
from itertools import islice

from spacy.util import registry
from thinc import schedules


@registry.schedules("spacy-cner.WarmupLinear.v1")
def warmup_linear(
    initial_rate: float, warmup_steps: int, total_steps: int | str
) -> Iterable[float]:
    """Thinc's `warmup_linear`, with two changes for `nlp.create_optimizer` and `nlp.update`.

    The former leaves a config's variables as strings. Training from Python has no known end, so
    the rate then does not fall. The latter does not advance a schedule, so the first rate is not 0.
    """
    steps = sys.maxsize if isinstance(total_steps, str) else total_steps
    return islice(schedules.warmup_linear(initial_rate, warmup_steps, steps), 1, None)

"""The learning rate's schedule, in a form that also serves training from Python."""

from collections.abc import Callable, Iterable
from itertools import islice

from spacy.language import Language
from spacy.util import registry
from thinc import schedules


@registry.schedules("spacy-cner.WarmupLinear.v1")
def warmup_linear(initial_rate: float, warmup_steps: int, total_steps: int) -> Iterable[float]:
    """Thinc's `warmup_linear`, but without its first rate, which is zero.

    `nlp.update` does not advance a schedule, so a loop of its calls stays at the first rate.
    """
    return islice(schedules.warmup_linear(initial_rate, warmup_steps, total_steps), 1, None)


def _resolve_optimiser(nlp: Language) -> Language:
    nlp.config["training"]["optimizer"] = nlp.config.interpolate()["training"]["optimizer"]
    return nlp


@registry.callbacks("spacy-cner.ResolveOptimizer.v1")
def create_callback() -> Callable[[Language], Language]:
    """Save the optimiser's settings without variables, which `nlp.create_optimizer` cannot read."""
    return _resolve_optimiser

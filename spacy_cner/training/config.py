"""A config file, with what its [workflow] section asks of the steps around `spacy train`."""

from dataclasses import dataclass, field
from functools import cached_property
from itertools import cycle, islice
from pathlib import Path
from typing import Any, NamedTuple

from spacy.util import load_config
from thinc.api import Config

from spacy_cner.architectures.pretrained import ElmoSettings, elmo_settings
from spacy_cner.errors import CnerError
from spacy_cner.io.paths import is_file


class Settings(NamedTuple):
    """The [workflow] section. docs/workflow.md describes each setting."""

    epochs: int = 10
    min_steps: int = 200
    final_epochs: int = 0
    teacher: str = ""
    teachers: int = 0
    teach_from: int = 0
    variations: int = 0
    starter_epochs: int = 0
    general_epochs: int = 0
    needs_vectors: bool = False


@dataclass(frozen=True)
class WorkflowConfig:
    path: Path
    overrides: dict[str, Any] = field(default_factory=dict)

    @cached_property
    def config(self) -> Config:
        if not is_file(self.path):
            raise CnerError(f"{self.path}: no such config.")
        return load_config(self.path, self.overrides, interpolate=True)

    @cached_property
    def settings(self) -> Settings:
        given, defaults = self.config.get("workflow", {}), Settings()._asdict()
        for key, value in given.items():
            if type(value) is not type(defaults.get(key)):
                known = ", ".join(f"{name} ({type(x).__name__})" for name, x in defaults.items())
                raise CnerError(f"{self.path}: [workflow] takes {known}; see its {key}.")
        return Settings(**given)

    @property
    def elmo(self) -> ElmoSettings | None:
        return elmo_settings(self.config["initialize"]["components"]["ner"].get("elmo"))

    @property
    def teachers(self) -> list[WorkflowConfig]:
        """Each teacher's config: those that `teacher` names, in turn.

        Teachers that go on from a base must have its model, which this config describes.
        """
        names = islice(cycle(self.settings.teacher.split(",")), self.settings.teachers)
        return [
            self
            if self.overrides.get("paths.base") or name == self.path.stem
            else WorkflowConfig(self.path.parent / f"{name}.cfg")
            for name in map(str.strip, names)
        ]

    @property
    def language_models(self) -> list[ElmoSettings]:
        """Those that the model or its teachers read."""
        return [workflow.elmo for workflow in (self, *self.teachers) if workflow.elmo]

    def overridden(self, overrides: dict[str, Any]) -> WorkflowConfig:
        return WorkflowConfig(self.path, self.overrides | overrides)

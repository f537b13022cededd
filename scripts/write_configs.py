"""Write each system of configs/systems.toml as a complete config that plain `spacy train` takes."""

import tomllib
from collections.abc import Iterator
from copy import deepcopy
from pathlib import Path
from typing import Any

from spacy.util import CONFIG_SECTION_ORDER, load_model_from_config
from thinc.api import Config

FOLDER = Path(__file__).parents[1] / "configs"
SHORT_NAMES = {
    "ner": "components.ner",
    "model": "components.ner.model",
    "start": "initialize.components.ner",
}


def apply(block: dict[str, Any], changes: dict[str, Any]) -> None:
    for key, value in changes.items():
        if isinstance(value, dict):
            if not block.get(key) or any(name.startswith("@") for name in value):
                block[key] = {}
            apply(block[key], value)
        else:
            block[key] = None if value == "null" else deepcopy(value)


def settings_of(name: str, systems: dict[str, Any]) -> dict[str, Any]:
    own = dict(systems[name])
    settings = settings_of(own.pop("extends"), systems) if "extends" in own else {}
    own.pop("about", None)
    for key, value in own.items():
        for part in reversed(SHORT_NAMES.get(key, key).split(".")):
            value = {part: value}
        apply(settings, value)
    return settings


def place(section: str) -> tuple[int, list[str]]:
    """Where a section stands in the file: in spaCy's order, and after its parent."""
    names = section[1 : section.index("]")].split(".")
    return [*CONFIG_SECTION_ORDER, "workflow"].index(names[0]), names


def configs() -> Iterator[tuple[Path, str]]:
    systems = tomllib.loads((FOLDER / "systems.toml").read_text("utf-8"))
    for name, system in systems.items():
        if "about" in system:
            settings = settings_of(name, systems)
            components = settings["components"]
            for component in settings["nlp"]["pipeline"]:
                components.setdefault(component, {"factory": component})
            # spaCy's `debug` commands take only a config with every default filled in.
            config = Config(settings, is_interpolated=False)
            filled = load_model_from_config(config, auto_fill=True).config
            text = "\n\n".join(sorted(filled.to_str(interpolate=False).split("\n\n"), key=place))
            header = (
                f"# {system['about']}\n# Written from systems.toml, which shows how it differs."
            )
            yield FOLDER / f"{name}.cfg", f"{header}\n\n{text}\n"


if __name__ == "__main__":
    for path, text in configs():
        path.write_text(text, "utf-8", newline="\n")

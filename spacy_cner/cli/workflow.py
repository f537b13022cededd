"""The commands that project.yml runs after training, and the one that lays a project out."""

from pathlib import Path
from typing import Annotated

import typer

from spacy_cner.cli.app import command

Config = Annotated[str, typer.Option(help="The config's name, which names the package.")]
Name = Annotated[str, typer.Option(help="The package's name, in place of zh_cner_<config>.")]

STARTER = """\
This is the starter model: it has seen only synthetic, model-labelled notes.
To train on real notes, put them in data/<folder> and run:
  spacy project run all . --vars.corpus <folder>"""


@command("init")
def init(folder: Annotated[Path, typer.Argument(help="The folder to make.")]) -> None:
    """Lay out a project folder: the workflow, its configs and the sample notes."""
    from spacy_cner.training.project import lay_out

    lay_out(folder)
    print(f"Wrote {folder}. In it, run: spacy project run all")


@command("package")
def package(
    model: Annotated[Path, typer.Argument(help="A trained pipeline's folder.")],
    scores: Annotated[Path, typer.Argument(help="Its test scores, from `spacy cner evaluate`.")],
    out: Annotated[Path, typer.Argument(help="The folder for the wheel.")],
    config: Config = "lattice",
    name: Name = "",
) -> None:
    """Build a pipeline's wheel, with its corpus, terms of use, labels and scores."""
    from spacy_cner.training.packaging import build_wheel, package_name

    print(f"Wrote {build_wheel(model, scores, out, package_name(config, name))}")


@command("install")
def install(
    folder: Annotated[Path, typer.Argument(help="The folder that `spacy cner package` wrote.")],
    config: Config = "lattice",
    name: Name = "",
    replace: Annotated[
        str, typer.Option(help="true: replace a pipeline trained on other real notes.")
    ] = "false",
) -> None:
    """Install a pipeline's wheel, unless that would replace one trained on other real notes."""
    from spacy_cner.training import installing
    from spacy_cner.training.meta import real_corpora
    from spacy_cner.training.packaging import package_name, wheel_path

    name = package_name(config, name)
    meta = installing.install(wheel_path(folder, name), name, replace=replace.lower() == "true")
    print(f'Installed. Use it with spacy.load("{name}").')
    if not real_corpora(meta):
        print(STARTER)

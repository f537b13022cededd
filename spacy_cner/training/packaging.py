"""A trained pipeline as a wheel that says where it came from, built with no network."""

import json
import re
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from spacy.cli.package import package as spacy_package

from spacy_cner import __version__
from spacy_cner.errors import CnerError
from spacy_cner.io.atomic import replacing_files
from spacy_cner.io.decoding import read_text
from spacy_cner.training.meta import KEY, corpora_of, read_meta, real_corpora


def package_name(config: str, name: str) -> str:
    """`name`, with spaCy's language prefix, or else zh_cner_<config>."""
    chosen = name or "cner_" + re.sub(r"[^a-z0-9]+", "_", config.lower())
    if not re.fullmatch(r"[a-z0-9]+(_[a-z0-9]+)*", chosen):
        raise CnerError(f"The name {chosen!r} may hold only a-z, 0-9 and single underscores.")
    return "zh_" + chosen.removeprefix("zh_")


def pip(*arguments: str | Path) -> None:
    """The plugin is on no package index, so pip is never allowed to consult one."""
    command = [sys.executable, "-m", "pip", *map(str, arguments), "--no-index", "--no-deps", "-q"]
    if subprocess.run(command, check=False).returncode:
        raise CnerError(f"pip {arguments[0]} failed; its message is above.")


def _described(meta: dict[str, Any], scores: dict[str, Any]) -> dict[str, Any]:
    corpora = corpora_of(meta)
    titles = ", then ".join(corpus["title"] for corpus in corpora)
    notes = [
        "The scores are strict, on the test part of the last corpus, which chose nothing.",
        f"Install spacy-cner {__version__} or later before loading this pipeline.",
        "It holds terms from its training text: read `ner/lexicon.tsv` before sharing it."
        if real_corpora(meta)
        else "Its notes are synthetic and model-labelled, so expect lower scores on real ones.",
    ]
    sources = [
        {"name": c["title"], "author": c["publisher"], "license": c["terms"]} for c in corpora
    ] + [
        {"name": s["name"], "author": s.get("publisher"), "license": s.get("licence")}
        for s in {s["name"]: s for corpus in corpora for s in corpus["sources"]}.values()
    ]
    performance = {f"ents_{key}": scores["strict"][key] for key in "prf"}
    performance["ents_per_type"] = {
        label: {key: row[key] for key in "prf"}
        for label, row in scores["strict"]["by_label"].items()
    }
    return meta | {
        "version": __version__,
        "description": f"Chinese clinical named entities, trained on {titles}.",
        "license": "; ".join(dict.fromkeys(corpus["terms"] for corpus in corpora)),
        "sources": sources,
        "performance": performance,
        "notes": "\n\n".join(notes),
        KEY: meta.get(KEY, {}) | {"format": 1, "corpora": corpora},
    }


def build_wheel(model: Path, scores: Path, out: Path, name: str) -> Path:
    meta = _described(read_meta(model), json.loads(read_text(scores, "utf-8")))
    with TemporaryDirectory() as scratch, replacing_files(out) as draft:
        meta_path, source = Path(scratch, "meta.json"), Path(scratch, f"{name}-{__version__}")
        meta_path.write_text(json.dumps(meta), "utf-8")
        spacy_package(
            model, Path(scratch), meta_path, name=name.removeprefix("zh_"), create_sdist=False
        )
        # spaCy adds `spacy_cner` as a requirement, which pip would look up on a public index.
        meta = read_meta(source) | {"requirements": []}
        (source / "meta.json").write_text(json.dumps(meta, indent=2), "utf-8")
        pip("wheel", source, "--no-build-isolation", "--no-cache-dir", "--wheel-dir", draft)
    return wheel_path(out, name)


def wheel_path(folder: Path, name: str) -> Path:
    return folder / f"{name}-{__version__}-py3-none-any.whl"

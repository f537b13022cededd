"""The manual's ```python blocks run, with a small pipeline in place of the installed one."""

import re
from pathlib import Path

import pytest
import spacy

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("README*.md"), *sorted(ROOT.glob("docs/*.md"))]


def blocks(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", list(filter(blocks, PAGES)), ids=lambda page: page.name)
def test_examples_run(page, model_path, tmp_path, monkeypatch):
    load = spacy.load
    monkeypatch.setattr(
        spacy,
        "load",
        lambda name, **kw: load(model_path if name == "zh_cner_lattice" else name, **kw),
    )
    monkeypatch.chdir(tmp_path)
    namespace = {}
    for block in blocks(page):
        exec(compile(block, page.name, "exec"), namespace)
    assert len(namespace) > 1


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_tables_of_results_are_those_of_the_score_files(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    import tables

    for name, count in (("results", 7), ("labelling", 1)):
        page = (ROOT / f"docs/{name}.md").read_text("utf-8")
        assert page.count("<!-- benchmarks/tables.py") == count and tables.filled(page) == page

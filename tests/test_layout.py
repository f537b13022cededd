"""Imports point one way: down the list in docs/contributing.md."""

import ast
import re
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_imports_point_down_the_documented_list():
    order = re.findall(r"(?m)^\| `(\w+)/` \|", (ROOT / "docs/contributing.md").read_text("utf-8"))
    package = ROOT / "spacy_cner"
    assert set(order) == {path.parent.name for path in package.glob("*/__init__.py")}
    upward = []
    for rank, folder in enumerate(order):
        for path in (package / folder).rglob("*.py"):
            for node in ast.walk(ast.parse(path.read_text("utf-8"))):
                if isinstance(node, ast.Import | ast.ImportFrom):
                    prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                    for parts in ((prefix + name.name).split(".") for name in node.names):
                        if parts[0] == "spacy_cner" and set(parts[1:2]) & set(order[:rank]):
                            upward.append(f"{path.relative_to(package)}: {'.'.join(parts)}")
    assert upward == []

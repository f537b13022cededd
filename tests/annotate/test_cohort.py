"""The how-to gives the tables that it shows, given a recogniser that finds the entities."""

import re
from pathlib import Path

import pandas as pd
import pytest
import spacy

PAGE = (Path(__file__).parents[2] / "docs/cohort.md").read_text("utf-8")
TERMS = {
    "DISEASE": ["胃癌", "胃窦癌", "结肠癌"],
    "DRUG": ["乐沙定", "奥沙利铂"],
    "LAB": ["CEA", "HBsAg"],
}


@pytest.mark.slow
def test_the_cohort_is_as_shown_by_both_routes(annotate):
    tokenizer = {"@tokenizers": "spacy-cner.CharTokenizer.v1"}
    nlp = spacy.blank("zh", config={"nlp": {"tokenizer": tokenizer}})
    patterns = [{"label": label, "pattern": term} for label in TERMS for term in TERMS[label]]
    nlp.add_pipe("entity_ruler").add_patterns(patterns)
    for name in ("cner_sections", "cner_assertion", "cner_values"):
        nlp.add_pipe(name)
    nlp.add_pipe("cner_linker", config={"table": "drugs"})
    nlp.to_disk("zh_cner_lattice_")

    found = {}
    for block in re.findall(r"^```python\n(.*?)^```", PAGE, re.DOTALL | re.MULTILINE):
        exec(block.replace("zh_cner_lattice", "zh_cner_lattice_"), found)
    for row in found["cohort"].astype(object).fillna("").astype(str).itertuples(index=False):
        assert f"| {' | '.join(row)} |".replace("  ", " ") in PAGE
    assert (len(found["cohort"]), list(found["negative"].text)) == (2, ["HBsAg"])

    command = re.search(r"cner annotate zh_cner_lattice (.*?)```", PAGE, re.DOTALL)[1]
    annotate(*command.replace("\\", "").split(), model="zh_cner_lattice_")
    same = [name for name in found["ents"] if name not in ("id", "row")]
    pd.testing.assert_frame_equal(pd.read_parquet("entities.parquet")[same], found["ents"][same])

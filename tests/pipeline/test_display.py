import re

import pytest
import spacy
from spacy.tokens import Span

from spacy_cner.colours import COLOURS
from spacy_cner.pipeline.display import render


@pytest.fixture(scope="module")
def nlp():
    nlp = spacy.blank("zh")
    patterns = [{"label": "DISEASE", "pattern": term} for term in ("肺炎", "结核", "肺癌")]
    nlp.add_pipe("entity_ruler").add_patterns(patterns)
    nlp.add_pipe("cner_assertion")
    return nlp


def marks(html):
    return re.findall("<mark.*?</mark>", html, re.DOTALL)


def test_each_assertion_looks_different(nlp):
    present, absent, family = marks(render(nlp("肺炎，否认结核，父亲肺癌。")))
    assert f"background: {COLOURS['DISEASE']};" in present and "·" not in present
    assert "line-through" in absent and "DISEASE · absent" in absent
    assert "background: transparent" in family and "DISEASE · family" in family


def test_displacys_settings_apply(nlp):
    docs = nlp.pipe(["肺炎", "无结核"])
    html = render(docs, page=True, options={"colors": {"disease": "pink"}, "ents": ["DISEASE"]})
    assert html.lstrip().startswith("<!DOCTYPE") and "background: pink" in html
    assert len(marks(html)) == 2


def test_text_labels_and_codes_stay_text(nlp):
    doc = nlp.make_doc("肺炎<script>")
    doc.ents = [Span(doc, 0, 2, "<i>", kb_id="<u>")]
    html = render(doc)
    assert all(f"<{tag}>" not in html and f"&lt;{tag}&gt;" in html for tag in ("script", "i", "u"))

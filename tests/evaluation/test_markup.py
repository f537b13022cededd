from html.parser import HTMLParser

from hypothesis import given, settings
from hypothesis import strategies as st
from spacy import displacy

from spacy_cner.colours import COLOURS
from spacy_cner.evaluation.markup import highlight
from spacy_cner.text.entity import Entity


class Reader(HTMLParser):
    """The text that a browser would show, the labels over each character, and those drawn."""

    def __init__(self, html):
        super().__init__()
        self.text, self.over, self.drawn, self.open = "", [], [], []
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        assert tag in ("div", "mark")
        self.open.append(dict(attrs))

    def handle_endtag(self, tag):
        if label := self.open.pop().get("data-label"):
            self.drawn.append((len(self.text), label))

    def handle_data(self, data):
        self.text += data
        self.over += [sorted(mark["title"] for mark in self.open[1:])] * len(data)


@st.composite
def marked_texts(draw):
    text = draw(st.text("血糖<>&\"' \n𬌗", min_size=1, max_size=12))
    mentions = []
    for i in range(draw(st.integers(0, 5))):
        start = draw(st.integers(0, len(text) - 1))
        mentions.append(Entity(start, draw(st.integers(start + 1, len(text))), f'"><b>{i}'))
    return text, mentions


@settings(derandomize=True, deadline=None)
@given(marked_texts())
def test_text_is_kept_and_each_mention_covers_its_own_characters(marked):
    text, mentions = marked
    page = Reader(highlight(text, mentions))
    assert (page.text, page.open) == (text, [])
    assert page.over == [
        sorted(m.label for m in mentions if m.start <= i < m.end) for i in range(len(text))
    ]
    assert sorted(page.drawn) == sorted((m.end, m.label) for m in mentions)


def test_tooltip_gives_confidence():
    assert Reader(highlight("肝", [Entity(0, 1, "ANATOMY", 0.876)])).over == [
        ["ANATOMY, confidence 0.88"]
    ]


def test_displacy_gives_each_label_its_own_colour():
    assert len(set(COLOURS.values())) == len(COLOURS)
    for label, colour in COLOURS.items():
        note = {"text": "肝", "ents": [{"start": 0, "end": 1, "label": label}]}
        assert colour in displacy.render(note, style="ent", manual=True)

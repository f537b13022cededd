"""A demonstration, not a score: add the dev set's unseen names as terms, and count what is found.

python benchmarks/terms.py training/ccks2019/lattice/model-dev corpus/ccks2019
"""

import sys
from pathlib import Path

import spacy

from spacy_cner.corpus.docbin import read_docbin

nlp = spacy.load(sys.argv[1])
ner, records = nlp.get_pipe("ner"), read_docbin(Path(sys.argv[2], "dev.spacy"))
names = {
    (number, e.start, e.end, e.label): record.text[e.start : e.end]
    for number, record in enumerate(records)
    for e in record.entities
    if e.label == "DRUG" and not ner.lexicon.seen(record.text[e.start : e.end])
}


def report(when):
    docs = enumerate(nlp.pipe(record.text for record in records))
    found = {(number, e.start_char, e.end_char, e.label_) for number, doc in docs for e in doc.ents}
    print(f"{when}: {len(found & names.keys())} of {len(names)} mentions of unseen drugs found")


report("Before")
ner.add_terms([name for name in names.values() if len(name.strip()) > 1], "DRUG")
report("After")

"""The classical systems of Dong et al. (2019). Each takes a prepared corpus and gives a pipeline.

The classifiers tag one character at a time, from CRFsuite's features.
"""

from functools import partial

import crfsuite
import spacy
from curves import record_spacy
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from spacy_cner.corpus.docbin import read_docbin


def classifier(estimator, corpus):
    records = read_docbin(corpus / "train.spacy")
    model = make_pipeline(CountVectorizer(analyzer=list, min_df=2), estimator)
    model.fit(
        [row for record in records for row in crfsuite.features(record.text)],
        [tag for record in records for tag in crfsuite.bio_tags(record)],
    )
    return crfsuite.pipeline(lambda rows: model.predict(rows).tolist())


def cnn(corpus):
    folder = crfsuite.WORK / f"spacy-{corpus.name}"
    record_spacy(corpus, folder, {"training.max_steps": 2000})
    return spacy.load(folder / "model-best")


SYSTEMS = {
    "naive-bayes": partial(classifier, MultinomialNB(alpha=0.1)),
    "maximum-entropy": partial(classifier, LogisticRegression(max_iter=200)),
    "svm": partial(classifier, LinearSVC(C=0.1, random_state=0)),
    "crfsuite": partial(crfsuite.load, afresh=True),
    "spacy-cnn": cnn,
}

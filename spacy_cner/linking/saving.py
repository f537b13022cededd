"""A linker as bytes: a NumPy archive of JSON and arrays, with nothing pickled."""

import io
import json
import zipfile
import zlib
from typing import Any

import numpy as np

from spacy_cner.corpus.memory import no_cycle_collection
from spacy_cner.errors import CnerError
from spacy_cner.linking.codes import Concept, Linker, Pair
from spacy_cner.linking.drugs import DrugLinker

# A saved ranker holds weights for features, so a change to any feature needs a new version.
FORMAT_VERSION = 1


def to_bytes(linker: Any) -> bytes:
    saved: dict[str, Any] = {"format_version": FORMAT_VERSION}
    arrays = {}
    if isinstance(linker, DrugLinker):
        saved |= {"kind": "drugs", "concepts": linker.concepts}
    else:
        catalogue = linker.catalogue
        saved |= {"kind": "names", "concepts": catalogue.concepts, "pairs": linker.pairs}
        saved["words"] = catalogue.words.source
        arrays = catalogue.split._asdict()
        if ranker := linker.ranker:
            arrays |= {"weights": ranker.weights.astype(np.float16), **ranker.trees._asdict()}
    arrays["json"] = np.frombuffer(json.dumps(saved, ensure_ascii=False).encode(), np.uint8)
    np.savez_compressed(file := io.BytesIO(), **arrays)
    return file.getvalue()


@no_cycle_collection()
def from_bytes(data: bytes) -> Linker:
    try:
        arrays = np.load(io.BytesIO(data), allow_pickle=False)
        saved = json.loads(arrays["json"].tobytes())
        if (version := saved["format_version"]) == FORMAT_VERSION:
            concepts = [Concept(*row) for row in saved["concepts"]]
            if saved["kind"] == "drugs":
                return DrugLinker(concepts)
            return _name_linker(concepts, saved, arrays)
    except (ValueError, LookupError, TypeError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise CnerError("The saved linker is damaged. Build it again.") from error
    raise CnerError(
        f"The linker was saved in format {version}, and this spacy-cner reads format "
        f"{FORMAT_VERSION}. Upgrade spacy-cner."
    )


def _name_linker(concepts: list[Concept], saved: dict[str, Any], arrays: Any) -> Linker:
    # These bring Numba and SciPy, which a pipeline that links only drugs can do without.
    from spacy_cner.linking.catalogue import Catalogue
    from spacy_cner.linking.differences import HEADS, SIZE
    from spacy_cner.linking.names import NameLinker
    from spacy_cner.linking.ranking import Ranker
    from spacy_cner.linking.trees import Trees
    from spacy_cner.linking.words import Split, Words

    pairs = [Pair(mention, tuple(answers)) for mention, answers in saved["pairs"]]
    if not all(0 <= answer < len(concepts) for pair in pairs for answer in pair.answers):
        raise ValueError("an answer is outside the table")
    ranker = None
    if "weights" in arrays:
        weights = arrays["weights"].astype(np.float32).reshape(SIZE, HEADS)
        ranker = Ranker(weights, Trees(*(arrays[name] for name in Trees._fields)))
    split = Split(*(arrays[name] for name in Split._fields))
    return NameLinker(Catalogue(concepts, Words(saved["words"]), split), pairs, ranker)

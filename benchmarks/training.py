"""Training speed beside spaCy's own `ner`, by CPU time on one core. Pretraining is not counted.

    python benchmarks/training.py corpus/ccks2019 pretrained/ccks2019 [config overrides]

spaCy's run is long, so it is kept in benchmarks/work/spacy, where speed.py finds its model.
"""

import argparse
import json
from pathlib import Path

from curves import record, record_spacy
from spacy.cli._util import parse_config_overrides

WORK = Path(__file__).parent / "work"

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("corpus", type=Path)
parser.add_argument("pretrained")
parser.add_argument("--config", type=Path, default=Path("configs/lattice.cfg"))
args, overrides = parser.parse_known_args()

if not (WORK / "spacy/curve.json").exists():
    record_spacy(args.corpus, WORK / "spacy")
paths = {f"paths.{split}": str(args.corpus / f"{split}.spacy") for split in ("train", "dev")}
paths["paths.pretrained"] = args.pretrained
record(args.config, paths | parse_config_overrides(overrides), WORK / "ours")

peer, ours = (json.loads((WORK / name / "curve.json").read_text()) for name in ("spacy", "ours"))
peer_rate, our_rate = (curve[-1]["chars"] / curve[-1]["cpu"] for curve in (peer, ours))
print(f"Characters a second: {our_rate:,.0f} against {peer_rate:,.0f}: {our_rate / peer_rate:.1f}x")
best = max(peer, key=lambda point: point["f"])
print(f"spaCy's best dev F1, {100 * best['f']:.1f}, took {best['cpu']:.0f} CPU seconds")
for target in (best["f"], max(point["f"] for point in ours)):
    if point := next((point for point in ours if point["f"] >= target), None):
        share = point["cpu"] / best["cpu"]
        print(f"Ours had {100 * point['f']:.1f} after {point['cpu']:.0f}: {share:.3f} of that")

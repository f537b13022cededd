import json
import re
import shutil
import sys

import pytest
import spacy
from safetensors.torch import load_file


def with_notes(trained, folder, notes):
    shutil.copytree(trained / "corpus", folder, dirs_exist_ok=True)
    lines = (json.dumps({"text": text, "group": group}) for text, group in notes)
    (folder / "unlabelled.jsonl").write_text("\n".join(lines), "utf-8")
    return folder


def test_only_what_several_patients_share_is_kept(cli, trained, tmp_path):
    shared = [(f"{'又' * n}咳嗽。", f"patient {n}") for n in range(5)]
    private = [(f"{'又' * n}住在桂林。", "patient 9") for n in range(20)]
    copied = [("来自敦煌。", f"line {n}") for n in range(20)]
    cli(
        "cner",
        "pretrain",
        trained / "lattice.cfg",
        with_notes(trained, tmp_path, shared + private + copied),
        tmp_path / "p",
    )
    lexicon = (tmp_path / "p/lexicon.tsv").read_text("utf-8")
    assert "咳嗽\t\tnotes" in lexicon and "奥沙利铂\tDRUG\tentity" in lexicon
    keys = load_file(tmp_path / "p/vectors.safetensors")["bigrams.keys"].tolist()
    bigrams = {chr(key >> 21) + chr(key & (1 << 21) - 1) for key in keys}
    assert "咳嗽" in bigrams
    # The last two stand only in the dev and the test set.
    assert not any(w in lexicon or w in bigrams for w in ("桂林", "敦煌", "复诊", "随访"))


def test_parts_are_kept_until_their_inputs_change(cli, trained, tmp_path):
    pytest.importorskip("gensim")

    def run(epochs):
        options = ["--initialize.components.ner.elmo.epochs", epochs, "--workflow.teachers", 0]
        output = cli("cner", "pretrain", trained / "lattice.cfg", corpus, tmp_path / "p", *options)
        return re.findall(r"\((trained|kept)", output), float(
            re.findall(r"([\d.]+) for", output)[0]
        )

    corpus = with_notes(trained, tmp_path / "c", [])
    (first, brief), (second, same) = run(1), run(1)
    assert (first, second, same) == (["trained"] * 2, ["kept"] * 2, brief)
    third, longer = run(30)
    assert third == ["kept", "trained"] and longer < brief
    with_notes(trained, corpus, [("咳嗽三天。", "a")])
    assert run(30)[0] == ["trained"] * 2


def test_without_gensim_vectors_are_random_until_it_arrives(cli, trained, tmp_path, monkeypatch):
    places = trained / "corpus", tmp_path / "p"
    fast = trained / "fast.cfg", *places, "--workflow.teachers", 0
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "gensim", None)
        assert "Vectors start at random, as gensim" in cli("cner", "pretrain", *fast)
        cli("cner", "train", *fast[:3], tmp_path / "out", *fast[3:], "--epochs", 1)
        words = trained / "papers/word-bilstm-crf.cfg"
        assert "word-bilstm-crf.cfg is about" in cli("cner", "pretrain", words, *places, status=1)
    assert spacy.load(tmp_path / "out/model-best").meta["cner"]["vectors"] == "random"
    pytest.importorskip("gensim")
    assert "Vectors (trained)" in cli("cner", "pretrain", *fast)
    monkeypatch.setitem(sys.modules, "gensim", None)
    assert "Vectors (kept" in cli("cner", "pretrain", *fast)

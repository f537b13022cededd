"""Every shipped config, through the commands that the workflow runs."""

import shutil
from pathlib import Path

import pytest
import spacy
import torch
from spacy.training import Example
from thinc.api import Adam

from spacy_cner.architectures.soft_labels import read_soft_labels
from spacy_cner.corpus.docbin import read_docbin
from spacy_cner.errors import CnerError
from spacy_cner.text.view import model_text

pytestmark = pytest.mark.slow

CONFIGS = Path(__file__).parents[1] / "configs"
NOTES = [
    "患者因[胃癌 DISEASE]入院，予[顺铂 DRUG]化疗。",
    "口服[阿司匹林 DRUG]，否认[肝炎 DISEASE]。",
]
NEWS = ["[北京 LOC]今日有雨。", "记者从[上海 LOC]发回报道。", "[新华社 ORG]消息。"]


@pytest.fixture(scope="module")
def folder(cli, make_corpus, tmp_path_factory):
    """The corpus, general text, vectors, a tiny BERT, and the configs with that as their BERT."""
    from transformers import BertConfig, BertModel, BertTokenizer

    folder = tmp_path_factory.mktemp("configs")
    make_corpus(folder / "ward", NOTES)
    make_corpus(folder / "general", NEWS)
    cli("cner", "prepare", "ward", folder, folder / "corpus", "--no-thuocl")
    (folder / "glove.txt").write_text("胃 0.1 0.2\n胃癌 0.3 0.1\n癌 0.5 -1\n", "utf-8")
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *sorted(set("".join(NOTES)) - {" "})]
    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "num_attention_heads": 2, "intermediate_size": 32}
    config = BertConfig(
        vocab_size=len(tokens), num_hidden_layers=10, max_position_embeddings=24, **sizes
    )
    BertModel(config).save_pretrained(folder / "bert")
    BertTokenizer({token: n for n, token in enumerate(tokens)}).save_pretrained(folder / "bert")
    copy_configs(folder, folder / "bert")
    return folder


def copy_configs(folder, bert):
    for path in shutil.copytree(CONFIGS, folder / "configs").rglob("*.cfg"):
        text = path.read_text("utf-8").replace("google-bert/bert-base-chinese", bert.as_posix())
        path.write_text(text, "utf-8")


def train(cli, folder, config, out, steps, *options, status=0):
    places = [folder / f"configs/{config}.cfg", folder / "corpus", folder / "pretrained"]
    options = [*options, "--training.max_steps", steps, "--training.dropout", 0.0]
    for step in ("pretrain", "teach"):
        cli("cner", step, *places, "--general", folder / "general", *options)
    if "vectors" in config and not status:
        options += ["--vectors", folder / "glove.txt"]
    return cli("cner", "train", *places, out, *options, status=status)


def entities(nlp, texts):
    return [[(e.start_char, e.end_char, e.label_) for e in doc.ents] for doc in nlp.pipe(texts)]


def weights(nlp):
    return {k: v.clone() for k, v in nlp.get_pipe("ner").shim.network.state_dict().items()}


@pytest.mark.parametrize(
    "config", sorted(p.relative_to(CONFIGS).as_posix()[:-4] for p in CONFIGS.rglob("*.cfg"))
)
def test_a_config_overfits_and_survives_saving(cli, folder, config, tmp_path):
    if "needs_vectors" in (CONFIGS / f"{config}.cfg").read_text("utf-8"):
        pytest.importorskip("gensim")
    train(cli, folder, config, tmp_path / "out", 300 if "sgd" in config else 60)
    nlp, records = (
        spacy.load(tmp_path / "out/model-last"),
        read_docbin(folder / "corpus/train.spacy"),
    )
    texts = [record.text for record in records]
    assert entities(nlp, texts) == [[entity[:3] for entity in r.entities] for r in records]

    nlp.to_disk(tmp_path / "again")
    again, texts = spacy.load(tmp_path / "again"), [*texts, "", " \r\n", "予阿司匹林" * 300]
    assert entities(again, texts) == entities(nlp, texts)
    assert [e._.confidence for e in again(texts[0]).ents] == [
        e._.confidence for e in nlp(texts[0]).ents
    ]


def test_the_configs_are_those_of_systems_toml(monkeypatch):
    monkeypatch.syspath_prepend(CONFIGS.parent / "scripts")
    from write_configs import configs

    assert dict(configs()) == {path: path.read_text("utf-8") for path in CONFIGS.rglob("*.cfg")}


@pytest.mark.parametrize("tune", [False, True])
def test_a_transformer_is_tuned_only_if_asked_and_saved_whole(cli, folder, tune, tmp_path):
    from safetensors.torch import load_file

    option = "--components.ner.model.embedders.transformer.tune", str(tune).lower()
    train(cli, folder, "papers/bert-lattice", tmp_path / "out", 10, *option)
    gone = {"components.ner.model.embedders.transformer.name": str(tmp_path / "gone")}
    name = "encoder.layer.0.output.dense.weight"
    ours = weights(spacy.load(tmp_path / "out/model-last", config=gone))
    ours = ours[f"embedders.transformer.encoder.{name}"]
    original = load_file(folder / "bert/model.safetensors")[name].to(ours.dtype)
    assert ours.equal(original) != tune
    torch.testing.assert_close(ours, original, atol=1e-3, rtol=0)


def test_a_transformer_keeps_only_the_layers_asked_for(folder):
    def with_layers(count):
        bert = {"@architectures": "spacy-cner.Transformer.v1", "name": str(folder / "bert")}
        return started({"embedders": {"transformer": bert | {"layers": count}}})[0]

    names = [name.split(".") for name in weights(with_layers(2)) if ".layer." in name]
    assert {name[name.index("layer") + 1] for name in names} == {"0", "1"}
    with pytest.raises(CnerError, match="has 10 layers"):
        with_layers(11)


def test_a_student_of_bert_is_the_default_model_and_needs_no_unlabelled_notes(
    cli, folder, tmp_path
):
    shapes = []
    for config in ("lattice", "distilled"):
        train(cli, folder, config, tmp_path / config, 10)
        trained = weights(spacy.load(tmp_path / config / "model-best"))
        shapes.append({name: tensor.shape for name, tensor in trained.items()})
    assert shapes[0] == shapes[1]
    taught = spacy.load(tmp_path / "distilled/model-last").config["paths"]["taught"]
    windows, records = read_soft_labels(Path(taught)), read_docbin(folder / "corpus/train.spacy")
    assert {window.group for window in windows} <= {record.group for record in records}
    assert {window.text for window in windows} - {model_text(record.text) for record in records}


def test_a_missing_transformer_says_what_to_do_and_leaves_nothing(cli, folder, tmp_path):
    copy_configs(tmp_path, tmp_path / "absent")
    places = tmp_path / "configs/distilled.cfg", folder / "corpus", tmp_path / "pretrained"
    cli("cner", "pretrain", *places)
    before = set(tmp_path.glob("pretrained/*"))
    assert "copy its files to a folder" in cli("cner", "teach", *places, status=1)
    assert set(tmp_path.glob("pretrained/*")) == before


def test_transferred_weights_arrive(cli, folder, tmp_path):
    pytest.importorskip("gensim")
    still = "--training.optimizer.learn_rate.initial_rate", 0.0
    train(cli, folder, "papers/tbrnn", tmp_path / "first", 10)
    train(cli, folder, "papers/tmbrnn", tmp_path / "out", 10, *still)
    (source,) = folder.glob("pretrained/general-*/model-best")
    source, ours = spacy.load(source), weights(spacy.load(tmp_path / "out/model-last"))
    assert source.get_pipe("ner").labels == ("LOC", "ORG")
    moved = {k: v for k, v in weights(source).items() if not k.startswith("decoder")}
    assert any(name.startswith("encoders.1_transferred") for name in moved)
    torch.testing.assert_close({name: ours[name] for name in moved}, moved)


def started(model, **initialize):
    nlp = spacy.blank("zh")
    nlp.add_pipe("cner", name="ner", config={"model": model})
    nlp.config["initialize"]["components"]["ner"] = initialize
    doc = nlp.make_doc("患者胃癌术后")
    examples = [Example.from_dict(doc, {"entities": [(2, 4, "DISEASE")], "tags": list("nnddvf")})]
    nlp.initialize(lambda: examples)
    return nlp, examples


def second_task(**settings):
    encoder = {"@architectures": "spacy-cner.BiLstm.v1", "width": 8}
    pos = {"@architectures": "spacy-cner.PartOfSpeech.v1", "reads": "lattice", "encoder": encoder}
    return {"pos": pos | settings}


@pytest.mark.parametrize(
    ("joint", "turns"), [(False, [{"pos"}, {"decoder"}]), (True, [{"pos", "decoder"}] * 2)]
)
def test_both_tasks_move_the_shared_layer(joint, turns):
    (nlp, examples), optimiser = started(second_task(joint=joint)), Adam(0.01)
    assert nlp.get_pipe("ner").cfg["pos"] == list("dfnv")  # the corpus's own, not jieba's
    for heads in turns:
        before = weights(nlp)
        nlp.update(examples, sgd=optimiser)
        moved = {k.split(".")[0] for k, v in weights(nlp).items() if not v.equal(before[k])}
        assert moved == {"embedders", "encoders", *heads}


def test_a_lattice_takes_a_transfer_but_not_of_another_shape(tmp_path):
    source, _ = started({})
    source.to_disk(tmp_path)
    name = "encoders.lattice.directions.0.w_c"
    assert weights(started({}, transfer=str(tmp_path))[0])[name].equal(weights(source)[name])
    with pytest.raises(CnerError, match="same embedders"):
        started({"embedders": {"bigrams": None}}, transfer=str(tmp_path))


def test_mistakes_are_explained(cli, folder, tmp_path):
    pytest.importorskip("gensim")
    with pytest.raises(CnerError, match="mixes parts"):
        started({"embedders": {"words": {"@architectures": "spacy-cner.Words.v1"}}})
    with pytest.raises(CnerError, match="encoders are lattice"):
        started(second_task(reads="shared"))
    assert "vars.vectors" in train(cli, folder, "papers/lattice-vectors", tmp_path, 1, status=1)
    places = CONFIGS / "papers/tbrnn.cfg", folder / "corpus", folder / "pretrained"
    assert "vars.general" in cli("cner", "teach", *places, "--general", tmp_path / "no", status=1)


FILE = {"embedders": {"extra": {"@architectures": "spacy-cner.FileCharacters.v1"}}}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "gbk", "utf-16"])
@pytest.mark.parametrize("header", ["", "3 2\r\n\r\n", "Character vectors\n"])
def test_a_vector_file_as_word2vec_or_glove_writes_it(tmp_path, header, encoding):
    (tmp_path / "v").write_bytes(f"{header}胃 3 -3 \r\n胃癌 9 9\n癌\t-3\t3\n".encode(encoding))
    table = weights(started(FILE, vectors=str(tmp_path / "v"))[0])
    assert table["embedders.extra.index.keys"].tolist() == [ord("癌"), ord("胃")]
    expected = torch.tensor([[0, 0], [-0.3, 0.3], [0.3, -0.3]])
    torch.testing.assert_close(table["embedders.extra.vectors"], expected)


@pytest.mark.parametrize("row", ["癌 1", "癌 1 x", "癌 1 nan"])
def test_a_damaged_vector_file_names_the_line(tmp_path, row):
    (tmp_path / "v").write_text(f"胃 1 2\n{row}\n", "utf-8")
    with pytest.raises(CnerError, match="line 2"):
        started(FILE, vectors=str(tmp_path / "v"))

import json
import os
import shutil
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from huggingface_hub.errors import LocalEntryNotFoundError
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import load_file, save_file
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer import modules
from transformers import BertTokenizer

from hf_lld import ConsensusConfig, ConsensusTrainer, InsertGNNConfig, InsertionProcessor
from hf_lld.errors import InputError
from hf_lld.features.encoder import EXACT, FLOAT16, INT8, TextEncoder, embed_texts, token_batches
from hf_lld.features.encoder_files import undeclared_prompt
from hf_lld.io.storage import write_json, write_text
from tests.tiny import noisy_dataset, tiny_bert, tiny_tokenizer, topic_texts

TEXTS = [*topic_texts(40)[0], "", "w1 " * 100, "naïve 中文"]
COMMIT = "c" * 40


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_LLD_CACHE", str(tmp_path / "cache"))
    monkeypatch.delenv("HF_LLD_EXACT_VECTORS", raising=False)


@pytest.fixture
def bert(tmp_path):
    """A folder with a classifier and no sentence-transformers files. Its biases and norms are not the initial ones."""
    model = tiny_bert(num_hidden_layers=2)
    for parameter in model.parameters():
        parameter.data += 0.1 * torch.randn_like(parameter)
    for part in (model, tiny_tokenizer()):
        part.save_pretrained(tmp_path / "bert")
    return str(tmp_path / "bert")


@pytest.fixture
def saved(bert, tmp_path):
    def save(pooling="mean", *further, name="encoder", **options):
        parts = [modules.Transformer(bert, max_seq_length=16), modules.Pooling(16, pooling), *further]
        SentenceTransformer(modules=parts, **options).save(str(tmp_path / name), create_model_card=False)
        return str(tmp_path / name)

    return save


def stock(name, **options):
    return SentenceTransformer(name, device="cpu").encode(TEXTS, **options)


def relative_error(vectors, expected):
    """Against how much the texts differ from each other."""
    return np.linalg.norm(vectors - expected) / np.linalg.norm(expected - expected.mean(axis=0))


@pytest.mark.parametrize("kind", ["bare", "mean", "cls", "old names"])
def test_eight_bits_give_nearly_the_stock_vectors_and_the_exact_path_the_same(kind, bert, saved):
    name = {"mean": lambda: saved("mean", modules.Normalize()), "cls": lambda: saved("cls")}.get(kind, lambda: bert)()
    expected = stock(name)
    if kind == "old names":
        weights = load_file(f"{name}/model.safetensors")
        renamed = {
            key.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta"): value.clone()
            for key, value in weights.items()
        }
        save_file(renamed, f"{name}/model.safetensors")
    encoder = TextEncoder(name, "cpu")
    assert encoder.precision == INT8
    assert 1e-4 < relative_error(encoder(TEXTS), expected) < 0.08
    assert relative_error(encoder(TEXTS, EXACT), expected) < 1e-4


def test_a_vector_does_not_depend_on_its_batch(bert):
    encoder = TextEncoder(bert, "cpu")
    assert np.array_equal(encoder(TEXTS), np.concatenate([encoder([text]) for text in TEXTS]))


@pytest.mark.parametrize("change", ["max pooling", "dense layer", "activation"])
def test_a_model_that_the_graph_does_not_cover_is_encoded_exactly(change, saved, tmp_path):
    name = saved("max" if change == "max pooling" else "mean", *[modules.Dense(16, 4)] * (change == "dense layer"))
    if change == "activation":
        config = tmp_path / "encoder/config.json"
        write_json(config, json.loads(config.read_text()) | {"hidden_act": "relu"})
    assert relative_error(embed_texts(TEXTS, name, "cpu"), stock(name)) < 1e-4


def test_the_cache_never_gives_rounded_vectors_for_exact_ones(bert, monkeypatch):
    rounded = embed_texts(TEXTS, bert, "cpu")
    assert relative_error(TextEncoder(bert, "cpu", stable=True).cached(TEXTS[:9]), stock(bert)[:9]) < 1e-4
    assert np.array_equal(embed_texts(TEXTS, bert, "cpu"), rounded)
    monkeypatch.setenv("HF_LLD_EXACT_VECTORS", "1")
    assert relative_error(embed_texts(TEXTS, bert, "cpu"), stock(bert)) < 1e-4


@pytest.mark.parametrize(("stored", "precision"), [(43, EXACT), (40, EXACT), (5, INT8)])
def test_stored_exact_vectors_are_used_if_few_are_missing_and_never_mixed(stored, precision, bert):
    encoder = TextEncoder(bert, "cpu")
    encoder.cached(TEXTS[:stored], EXACT)
    assert relative_error(embed_texts(TEXTS, bert, "cpu"), encoder(TEXTS, precision)) < 1e-4


def test_the_model_is_loaded_once_on_the_device_asked_for_and_in_half_precision_on_cuda(bert, monkeypatch):
    devices = []

    def load(name, device):
        devices.append(device)
        return SentenceTransformer(name, device="cpu")

    monkeypatch.setattr("sentence_transformers.SentenceTransformer", load)
    encoder = TextEncoder(bert, "cuda:1")
    encoder(TEXTS[:2])
    vectors = encoder.cached(TEXTS)
    assert devices == ["cuda:1"]
    assert (encoder.model(FLOAT16).dtype, vectors.dtype) == (torch.float16, np.float32)
    assert 1e-4 < relative_error(vectors, stock(bert)) < 0.01
    assert TextEncoder(bert, "cuda", stable=True).precision == TextEncoder(bert, "mps").precision == EXACT


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
def test_a_gpu_gives_nearly_the_cpus_vectors(bert):
    encoder = TextEncoder(bert)
    assert relative_error(encoder.cached(TEXTS), stock(bert)) < 0.01
    assert encoder.model(FLOAT16).device.type == "cuda"


@given(st.lists(st.integers(1, 600), max_size=200), st.integers(1, 2_000))
def test_batches_hold_each_row_once_within_the_budget(lengths, budget):
    lengths = np.array(lengths)
    batches = list(token_batches(lengths, budget))
    assert sorted(row for rows in batches for row in rows) == list(range(len(lengths)))
    assert all(len(rows) == 1 or len(rows) * lengths[rows].max() <= budget for rows in batches)


def test_short_texts_share_a_pass():
    assert [len(rows) for rows in token_batches(np.array([10] * 150 + [500] * 3), 1_000)] == [2, 1, 100, 50]


@pytest.mark.parametrize(
    ("name", "prompts", "default", "prompt", "stable_prompt"),
    [
        ("model", {"query": "w1 ", "other": "w2 "}, "other", "w2 ", "w2 "),
        ("model", {"query": "w1 ", "Classification": "w3 "}, None, "w3 ", ""),
        ("model", {"query": "w1 ", "passage": "w2 "}, None, "w1 ", ""),
        ("model", {"query": "w1 "}, None, "", ""),
        ("e5-small", {"query": "w1 "}, "query", "w1 ", "w1 "),
        ("e5-small", {}, None, "query: ", "query: "),
    ],
)
def test_the_prompt_comes_from_the_config(name, prompts, default, prompt, stable_prompt, saved):
    folder = saved(name=name, prompts=prompts, default_prompt_name=default)
    assert relative_error(TextEncoder(folder, "cpu")(TEXTS), stock(folder, prompt=prompt)) < 0.08
    assert relative_error(TextEncoder(folder, "cpu", stable=True)(TEXTS), stock(folder, prompt=stable_prompt)) < 1e-4


@pytest.mark.parametrize(
    "name",
    [
        "intfloat/e5-small-v2",
        "intfloat/multilingual-e5-large",
        "C:\\models\\e5-base-v2\\",
        "models/E5-Small-tuned/",
        "cache/intfloat_e5-small",
        "hub/models--intfloat--e5-small-v2/snapshots/ffb93f3b",
    ],
)
def test_e5_gets_its_prefix(name):
    assert undeclared_prompt(name) == "query: "


@pytest.mark.parametrize(
    "name",
    [
        "intfloat/multilingual-e5-large-instruct",
        "intfloat/e5-mistral-7b-instruct",
        "runs/e5-small-trials/minilm",
        "C:\\e5-base\\bge",
        "owner/bert-e5-large-batch",
        "owner/e5-baseline",
    ],
)
def test_other_models_do_not_get_e5s_prefix(name):
    assert undeclared_prompt(name) == ""


def test_a_static_model_on_the_hub_loads_by_its_short_name(tmp_path, monkeypatch):
    repository = tmp_path / "hub/models--sentence-transformers--static"
    snapshot = str(repository / "snapshots" / COMMIT)
    static = modules.StaticEmbedding(tiny_tokenizer().backend_tokenizer, embedding_dim=8)
    SentenceTransformer(modules=[static]).save(snapshot, create_model_card=False)
    write_text(repository / "refs/main", COMMIT)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    assert relative_error(embed_texts(TEXTS, "static", "cpu"), stock(snapshot)) < 1e-4
    with pytest.raises(InputError, match=r"^missing is not a folder or a cached model"):
        embed_texts(TEXTS, "missing")


def test_damaged_weights_are_named(bert):
    shutil.copy(f"{bert}/config.json", f"{bert}/model.safetensors")
    with pytest.raises(InputError, match="is damaged"):
        embed_texts(TEXTS, bert, "cpu")


def test_onnx_runtime_is_told_not_to_report(bert, monkeypatch):
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY", raising=False)
    embed_texts(TEXTS, bert, "cpu")
    assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"


@pytest.mark.hub
def test_a_published_model_in_eight_bits_by_its_short_name(hub_model):
    name = hub_model("sentence-transformers/all-MiniLM-L6-v2")
    texts = ["I was charged twice.", "The parcel never came.", "Où est mon COLIS ?", "How do I reset my password?"]
    encoder = TextEncoder("all-MiniLM-L6-v2", "cpu")
    assert encoder.precision == INT8
    assert np.einsum("ij,ij->i", encoder(texts), SentenceTransformer(name).encode(texts)).min() > 0.99


def test_a_trainer_encodes_on_its_own_device_and_insertion_exactly(bert, tmp_path, monkeypatch):
    # As on a machine with a GPU that the user has not asked for.
    monkeypatch.setattr("hf_lld.features.encoder.process_device", lambda: "cuda")
    config = ConsensusConfig(
        str(tmp_path / "out"), use_cpu=True, max_steps=1, encoder=bert, guidance_weight=1, guidance_encoder=bert
    )
    trainer = ConsensusTrainer(tiny_bert(), config, train_dataset=noisy_dataset(), processing_class=tiny_tokenizer())
    assert trainer.train().global_step == 1

    processor = InsertionProcessor(InsertGNNConfig(encoder=bert, language_model=None), "cpu")
    (row,) = processor([{"context": "[A] w1 w2. [B]", "sentence": TEXTS[0]}])
    assert row["sentence_embedding"] == pytest.approx(stock(bert)[0], abs=1e-5)


def test_an_encoder_needs_no_pooler(bert):
    weights = load_file(f"{bert}/model.safetensors")
    save_file(
        {name: value.clone() for name, value in weights.items() if "pooler" not in name}, f"{bert}/model.safetensors"
    )
    assert relative_error(TextEncoder(bert, "cpu")(TEXTS, EXACT), stock(bert)) < 1e-4


@pytest.mark.parametrize(("do_lower_case", "precision"), [(True, INT8), (False, EXACT)])
def test_eight_bits_are_used_only_if_both_tokenizer_files_agree(bert, do_lower_case, precision):
    BertTokenizer({**tiny_tokenizer().get_vocab(), "[MASK]": 63}).save_pretrained(bert)
    config = Path(bert, "tokenizer_config.json")
    write_json(config, json.loads(config.read_text()) | {"do_lower_case": do_lower_case})
    encoder, texts = TextEncoder(bert, "cpu"), [text.upper() for text in TEXTS]
    assert encoder.precision == precision
    assert relative_error(encoder(texts), SentenceTransformer(bert).encode(texts)) < 0.08


@pytest.fixture
def hub(saved, tmp_path, monkeypatch):
    """The model `owner/encoder`, fetched file by file from a folder. The files in `hub.unreachable` time out."""
    source = saved("cls", modules.Normalize(), prompts={"topic": "w7 "}, default_prompt_name="topic")
    write_json(Path(source, "sentence_bert_config.json"), {"max_seq_length": 16})
    repository = tmp_path / "hub/models--owner--encoder"
    snapshot, hub = repository / "snapshots" / COMMIT, SimpleNamespace(source=source, unreachable=set())
    write_text(repository / "refs/main", COMMIT)

    def download(name, file, revision=None):
        if file in hub.unreachable:
            raise LocalEntryNotFoundError(file)
        (snapshot / file).parent.mkdir(parents=True, exist_ok=True)
        return str(shutil.copy(Path(source, file), snapshot / file))

    download("owner/encoder", "config.json")
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("hf_lld.features.encoder_files.hf_hub_download", download)
    return hub


@pytest.mark.parametrize("file", ["modules.json", "1_Pooling/config.json", "config_sentence_transformers.json"])
def test_a_file_that_is_out_of_reach_spoils_no_later_run(hub, file):
    hub.unreachable = {file}
    if file.startswith("config"):
        embed_texts(TEXTS, "owner/encoder", "cpu")
    else:
        with pytest.raises(InputError, match=f"^{file} of owner/encoder is not cached"):
            embed_texts(TEXTS, "owner/encoder", "cpu")
    hub.unreachable = set()
    assert relative_error(embed_texts(TEXTS, "owner/encoder", "cpu"), stock(hub.source)) < 0.08


def test_eight_bits_fetch_all_that_the_exact_path_needs_offline(hub):
    embed_texts(TEXTS, "owner/encoder", "cpu")
    hub.unreachable = set(os.listdir(hub.source))
    assert relative_error(TextEncoder("owner/encoder", "cpu")(TEXTS, EXACT), stock(hub.source)) < 1e-4

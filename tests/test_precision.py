"""The rule for precision, and the code that follows it. bfloat16 is forced where needed, so any CPU runs these."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from sentence_transformers import SentenceTransformer
from transformers import AutoConfig, AutoModelForSequenceClassification, T5Config, T5ForConditionalGeneration

from hf_lld import ConsensusConfig, ConsensusTrainer, precision
from hf_lld.classification import training
from hf_lld.classification.models import ready_to_predict
from hf_lld.classification.recipe import Recipe
from hf_lld.features.encoder import BFLOAT16, EXACT, TextEncoder
from hf_lld.features.instructed import decoder_states
from hf_lld.precision import FORMER_SWITCH, SWITCH, product_dtype
from hf_lld.trainers.kinds.inference import class_probabilities
from tests.tiny import noisy_dataset, tiny_bert, tiny_tokenizer, topic_texts

TEXTS, _ = topic_texts(40)


@pytest.fixture(autouse=True)
def defaults(monkeypatch, tmp_path):
    monkeypatch.setenv("HF_LLD_CACHE", str(tmp_path / "cache"))
    for name in (SWITCH, FORMER_SWITCH, "ACCELERATE_MIXED_PRECISION"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def has_bfloat16(monkeypatch):
    """A function that says whether the CPU has the instructions. At first it has."""

    def pretend(answer):
        monkeypatch.setattr(precision, "cpu_has_bfloat16", lambda: answer)

    pretend(True)
    return pretend


def saved(folder, model):
    tokenizer = tiny_tokenizer()
    tokenizer.eos_token = "[SEP]"
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)


@pytest.mark.parametrize(
    ("device", "has_instructions", "fits_float16", "expected"),
    [
        ("cpu", True, True, torch.bfloat16),
        ("cpu", False, True, torch.float32),
        ("cuda:1", True, False, torch.bfloat16),
        ("cuda:1", False, False, torch.float32),
        ("cuda:1", False, True, torch.float16),
        ("mps", True, True, torch.float32),
    ],
)
def test_sixteen_bits_need_instructions(has_bfloat16, monkeypatch, device, has_instructions, fits_float16, expected):
    has_bfloat16(has_instructions)
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda including_emulation: has_instructions)
    assert product_dtype(device, fits_float16=fits_float16) == expected


@pytest.mark.parametrize("name", [SWITCH, FORMER_SWITCH])
@pytest.mark.parametrize(("value", "expected"), [("1", torch.float32), ("True", torch.float32), ("0", torch.bfloat16)])
def test_the_switch_turns_rounding_off(has_bfloat16, monkeypatch, name, value, expected):
    monkeypatch.setenv(name, value)
    assert product_dtype("cpu") == expected


@pytest.mark.skipif(sys.platform != "linux", reason="reads the processor's flags from /proc")
@pytest.mark.parametrize("limit", ["AVX2", "AVX512_CORE", "ALL"])
def test_a_cpu_chooses_bfloat16_only_with_its_instructions(limit):
    may_use_them = limit == "ALL" and "avx512_bf16" in Path("/proc/cpuinfo").read_text()
    program = "from hf_lld.precision import product_dtype; print(product_dtype('cpu'))"
    environment = {**os.environ, "ONEDNN_MAX_CPU_ISA": limit}
    chosen = subprocess.check_output([sys.executable, "-c", program], env=environment, text=True)
    assert chosen.strip() == ("torch.bfloat16" if may_use_them else "torch.float32")


def test_train_follows_the_rule_unless_a_launcher_chose(has_bfloat16, monkeypatch):
    monkeypatch.setattr(training, "process_device", lambda: "cpu")
    assert training.uses_bf16(Recipe())
    assert not training.uses_bf16(Recipe("textcnn"))
    has_bfloat16(False)
    assert not training.uses_bf16(Recipe())
    has_bfloat16(True)
    monkeypatch.setenv("ACCELERATE_MIXED_PRECISION", "no")
    assert not training.uses_bf16(Recipe())


@pytest.mark.parametrize(("settings", "expected"), [({}, torch.float32), ({"bf16": True}, torch.bfloat16)])
def test_a_trainer_keeps_the_precision_of_its_script(has_bfloat16, tmp_path, settings, expected):
    model = tiny_bert()
    seen = set()
    model.classifier.register_forward_hook(lambda _layer, _inputs, output: seen.add(output.dtype))
    config = ConsensusConfig(tmp_path, use_cpu=True, max_steps=2, encoder="none", save_strategy="no", **settings)
    ConsensusTrainer(model, config, train_dataset=noisy_dataset(), processing_class=tiny_tokenizer()).train()
    assert seen == {expected}
    assert {weight.dtype for weight in model.parameters()} == {torch.float32}


@pytest.mark.parametrize("family", ["bert", "roberta", "distilbert", "deberta-v2", "modernbert", "gpt2", "llama"])
def test_predictions_in_bfloat16_are_close_and_the_same_in_any_batch(has_bfloat16, monkeypatch, family):
    monkeypatch.setattr("hf_lld.classification.models.process_device", lambda: "cpu")
    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}
    config = AutoConfig.for_model(family, vocab_size=64, pad_token_id=0, initializer_range=0.2, **sizes)
    torch.manual_seed(0)
    model = AutoModelForSequenceClassification.from_config(config)
    tokenizer = tiny_tokenizer()
    exact = class_probabilities(model, tokenizer, TEXTS)
    model = ready_to_predict(model)
    rounded = class_probabilities(model, tokenizer, TEXTS)
    assert 1e-5 < np.abs(rounded - exact).max() < 0.03
    apart = np.concatenate([class_probabilities(model, tokenizer, [text]) for text in TEXTS[:9]])
    np.testing.assert_allclose(apart, rounded[:9], atol=1e-6)


def test_without_the_instructions_a_checkpoint_in_bfloat16_predicts_in_float32(has_bfloat16, monkeypatch):
    monkeypatch.setattr("hf_lld.classification.models.process_device", lambda: "cpu")
    has_bfloat16(False)
    expected = class_probabilities(tiny_bert().bfloat16().float(), tiny_tokenizer(), TEXTS)
    predicted = class_probabilities(ready_to_predict(tiny_bert().bfloat16()), tiny_tokenizer(), TEXTS)
    np.testing.assert_array_equal(predicted, expected)


def test_an_encoder_saved_in_bfloat16_is_exact_only_in_float32(has_bfloat16, tmp_path):
    name = saved(tmp_path / "encoder", tiny_bert(hidden_act="relu").bfloat16())
    expected = SentenceTransformer(name, device="cpu").float().encode(TEXTS)
    rounded = TextEncoder(name, "cpu")
    assert rounded.precision == BFLOAT16
    assert 1e-4 < np.abs(rounded.cached(TEXTS) - expected).max() < 0.05
    has_bfloat16(False)
    exact = TextEncoder(name, "cpu")
    assert exact.precision == EXACT
    np.testing.assert_allclose(exact.cached(TEXTS), expected, atol=1e-5)


def test_the_reader_of_pairs_is_close_in_bfloat16_and_its_cache_keeps_precisions_apart(
    has_bfloat16, tmp_path, monkeypatch
):
    torch.manual_seed(0)
    config = T5Config(vocab_size=64, d_model=16, d_kv=8, d_ff=16, num_layers=1, num_heads=2, decoder_start_token_id=0)
    name = saved(tmp_path / "t5", T5ForConditionalGeneration(config))
    question = ({"a": TEXTS[:20], "b": TEXTS[20:]}, "w1", name, "cpu")
    rounded = decoder_states(*question)
    monkeypatch.setenv(SWITCH, "1")
    exact = decoder_states(*question)
    assert 0 < np.abs(rounded - exact).max() < 0.1
    monkeypatch.delenv(SWITCH)
    np.testing.assert_array_equal(decoder_states(*question), exact)

import numpy as np
import pytest
import torch
from transformers import AutoConfig, AutoModelForCausalLM

from hf_lld import precision
from hf_lld.features import cache
from hf_lld.insertion.readers.causal_model import CausalModel
from hf_lld.insertion.readers.language_model import SlotReader
from hf_lld.insertion.registration import InsertionProcessor
from tests.insertion import tiny


@pytest.fixture
def cpu_with_bfloat16(monkeypatch, tmp_path):
    monkeypatch.setattr(precision, "cpu_has_bfloat16", lambda: True)
    monkeypatch.setenv("HF_LLD_CACHE", str(tmp_path))


def saved_model(folder, kind, dtype=torch.float32):
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2, "initializer_range": 0.3}
    config = AutoConfig.for_model(kind, vocab_size=16, intermediate_size=16, tie_word_embeddings=True, **sizes)
    AutoModelForCausalLM.from_config(config).to(dtype).save_pretrained(folder)
    return str(folder)


def test_readings_in_bfloat16_are_close_and_the_same_in_any_batch(cpu_with_bfloat16, tiny_config, prose_questions):
    config = tiny_config(order_model=None)
    rounded = InsertionProcessor(config, "cpu", cache=False)
    together = np.stack(rounded.read(prose_questions[:4]))
    apart = np.concatenate([rounded.read([question]) for question in prose_questions[:4]])
    exact = np.stack(InsertionProcessor(config, "cpu", cache=False, dtype=torch.float32).read(prose_questions[:4]))
    np.testing.assert_array_equal(together, apart)
    assert 0 < np.abs(together - exact).mean() < 0.05 * np.abs(exact).mean()


@pytest.mark.parametrize(("kind", "is_packed"), [("llama", True), ("gpt2", True), ("bloom", False)])
def test_rounding_does_not_hide_whether_a_model_can_be_packed(tmp_path, kind, is_packed):
    assert CausalModel.load(saved_model(tmp_path, kind), dtype=torch.bfloat16)._honours_packing == is_packed


@pytest.mark.parametrize("saved", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_only_linear_layers_are_rounded_whatever_the_checkpoint_holds(tmp_path, saved, dtype):
    model = CausalModel.load(saved_model(tmp_path, "llama", saved), dtype=dtype).model
    assert model.lm_head.weight.dtype == model.model.layers[0].mlp.up_proj.weight.dtype == dtype
    assert model.model.embed_tokens.weight.dtype == model.model.norm.weight.dtype == torch.float32


@pytest.mark.parametrize("earlier", [{}, {"order precision": "torch.bfloat16"}])
def test_stored_readings_that_are_rounded_less_are_not_read_again(cpu_with_bfloat16, tiny_config, monkeypatch, earlier):
    config = tiny_config()
    exact = InsertionProcessor(config, "cpu", dtype=torch.float32)
    stored = exact.read([tiny.question(4)])
    recipe = exact._recipe(torch.float32)
    cache._folder(recipe).rename(cache._folder({**recipe, **earlier}))
    monkeypatch.setattr(SlotReader, "read", pytest.fail)
    np.testing.assert_array_equal(InsertionProcessor(config, "cpu").read([tiny.question(4)]), stored)


def test_full_precision_never_takes_rounded_readings(cpu_with_bfloat16, tiny_config, monkeypatch):
    config = tiny_config()
    questions = [tiny.question(4)]
    rounded = InsertionProcessor(config, "cpu").read(questions)
    monkeypatch.setenv("HF_LLD_FULL_PRECISION", "1")
    exact = InsertionProcessor(config, "cpu").read(questions)
    np.testing.assert_array_equal(exact, InsertionProcessor(config, "cpu", False, torch.float32).read(questions))
    assert not np.array_equal(exact, rounded)

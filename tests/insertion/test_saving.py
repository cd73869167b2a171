import json
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from huggingface_hub import ModelCard
from safetensors.torch import load_file, save_file
from transformers import AutoModel

from hf_lld.errors import InputError
from hf_lld.insertion.jobs.answering import load_model
from hf_lld.insertion.network.model_card import OUR_NOTICE, weights_digest
from hf_lld.insertion.network.modeling_insertgnn import SHIPPED_MODELS
from hf_lld.insertion.registration import InsertGNNForSentenceInsertion, InsertionProcessor
from tests.insertion import tiny
from tests.loopback_hub import USER, loopback_hub

STORED = Path(__file__).parent / "stored_format_1"

PUSH_AND_RELOAD = """
import sys, huggingface_hub
from safetensors.torch import load_file
from hf_lld import InsertGNNForSentenceInsertion
endpoint, repository, folder = sys.argv[1:]
assert huggingface_hub.constants.ENDPOINT == endpoint
InsertGNNForSentenceInsertion.from_pretrained(folder + "/model").push_to_hub(repository)
model = InsertGNNForSentenceInsertion.from_pretrained(repository)
print(model(**load_file(folder + "/batch.safetensors")).logits.tolist())
"""
RELOAD_WITHOUT_THE_PACKAGE = """
import sys
sys.modules["hf_lld"] = None
from safetensors.torch import load_file
from transformers import AutoModel
endpoint, repository, folder = sys.argv[1:]
model = AutoModel.from_pretrained(repository, trust_remote_code=True)
print(model(**load_file(folder + "/batch.safetensors")).logits.tolist())
"""


def test_a_pushed_model_gives_identical_scores_in_fresh_processes(tiny_config, mixed_rows, tmp_path):
    model, batch = tiny.random_model(tiny_config(temperature=1.5)), InsertionProcessor.collate(mixed_rows)
    model.save_pretrained(tmp_path / "model")
    save_file(batch, tmp_path / "batch.safetensors")
    with loopback_hub(tmp_path / "home") as hub:
        for script in (PUSH_AND_RELOAD, RELOAD_WITHOUT_THE_PACKAGE):
            command = [sys.executable, "-c", script, hub.endpoint, f"{USER}/slots", str(tmp_path)]
            done = subprocess.run(command, env=hub.environment, cwd=tmp_path, capture_output=True, text=True)
            assert done.returncode == 0, done.stderr
            assert json.loads(done.stdout.splitlines()[-1]) == model(**batch).logits.tolist()
        assert hub.private == {f"{USER}/slots"}
        assert b"# InsertGNN for sentence insertion" in hub.repositories[f"{USER}/slots"]["README.md"]


def test_the_card_claims_results_only_for_the_weights_that_earned_them(tiny_config, tmp_path):
    model, card = tiny.random_model(tiny_config()), tmp_path / "README.md"
    result = {"name": "Essays", "questions": 8, "accuracy": 0.75, "interval": [0.4, 0.9]}
    model.config.training_report = {"data": "My essays.", "results": [result], "weights": weights_digest(model)}
    model.save_pretrained(tmp_path)
    assert ModelCard.load(card).data.eval_results[0].metric_value == 0.75
    assert "| Essays | 8 | 75.0% | 40.0% to 90.0% |" in card.read_text(encoding="utf-8")

    model.direct_path.evidence_weights.data += 1
    model.save_pretrained(tmp_path)
    assert "75.0%" not in card.read_text(encoding="utf-8")

    edited = card.read_text(encoding="utf-8").replace(OUR_NOTICE, "My own words.")
    card.write_text(edited, encoding="utf-8")
    model.save_pretrained(tmp_path)
    assert card.read_text(encoding="utf-8") == edited


def test_the_card_names_one_base_model(tmp_path):
    InsertGNNForSentenceInsertion.from_pretrained("fast").save_pretrained(tmp_path)
    assert ModelCard.load(tmp_path / "README.md").data.base_model == "HuggingFaceTB/SmolLM2-135M"


def test_format_1_still_loads():
    batch = load_file(STORED / "example.safetensors")
    expected = batch.pop("logits")
    torch.testing.assert_close(AutoModel.from_pretrained(STORED)(**batch).logits, expected, atol=1e-4, rtol=0)


def test_newer_damaged_and_foreign_models_get_a_plain_error(tiny_config, tmp_path):
    tiny.random_model(tiny_config()).save_pretrained(tmp_path)
    config = (tmp_path / "config.json").read_text()
    (tmp_path / "config.json").write_text(config.replace('"format_version": 2', '"format_version": 3'))
    with pytest.raises(InputError, match=r"format version 3.*upgrade"):
        load_model(str(tmp_path))
    (tmp_path / "config.json").write_text(config)
    (tmp_path / "model.safetensors").write_bytes(b"cut short")
    with pytest.raises(InputError, match="damaged"):
        load_model(str(tmp_path))
    with pytest.raises(InputError, match="InsertGNN"):
        load_model(tiny_config().encoder)


@pytest.mark.parametrize("name", ["fast", "accurate", "large"])
def test_the_shipped_models_are_small_and_are_those_that_were_measured(name):
    model = InsertGNNForSentenceInsertion.from_pretrained(name)
    assert model.config.training_report["weights"] == weights_digest(model)
    assert sum(file.stat().st_size for file in (SHIPPED_MODELS / name).iterdir()) < 500_000

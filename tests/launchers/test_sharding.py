"""FSDP2 and DeepSpeed on two CPU processes. Each is launched once, since a launch takes longer than its runs."""

import json

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from hf_lld.features.encoder import TextEncoder
from tests.cli.commands import NAMES, read_csv
from tests.cli.conftest import files  # noqa: F401
from tests.launchers import sharded_run
from tests.launching import launch_two_processes
from tests.tiny import tiny_bert, topic_texts

FSDP = ["--use_fsdp", "--fsdp_version", "2", "--fsdp_reshard_after_forward", "true"]
FSDP += ["--fsdp_cpu_ram_efficient_loading", "true", "--fsdp_sync_module_states", "true"]
FSDP += ["--fsdp_auto_wrap_policy", "TRANSFORMER_BASED_WRAP", "--fsdp_transformer_layer_cls_to_wrap", "BertLayer"]
# The launcher's flags, the distributed type that they give, and whether they shard the weights.
LAUNCHES = {
    "fsdp2": ([*FSDP, "--fsdp_state_dict_type", "SHARDED_STATE_DICT"], "FSDP", True),
    "zero2": (["--use_deepspeed", "--zero_stage", "2", "--gradient_clipping", "0.5"], "DEEPSPEED", False),
    "zero3": (["--use_deepspeed", "--zero_stage", "3", "--zero3_init_flag", "true"], "DEEPSPEED", True),
}


@pytest.fixture(scope="module", autouse=True)
def demanding_base_model(files):  # noqa: F811
    """ZeRO-3 leaves a weight of under 100,000 numbers whole, and FSDP's loading differs only for a missing one."""
    model = tiny_bert(dropout=0.1)
    model.resize_token_embeddings(8_192, mean_resizing=False)
    weights = {name: value for name, value in model.state_dict().items() if "pooler" not in name}
    model.save_pretrained(files / "base", state_dict=weights)


@pytest.mark.parametrize("name", LAUNCHES)
def test_train_resume_predict_and_a_script_under_sharding(name, files, tmp_path):  # noqa: F811
    flags, distributed_type, is_sharded = LAUNCHES[name]
    # Without 8 bits, the audit's encoder is loaded by transformers, which would shard it too.
    variables = {"HF_LLD_EXACT_VECTORS": "1", "HF_LLD_CACHE": str(tmp_path / "cache")}
    launched = launch_two_processes(sharded_run.__file__, files, tmp_path, flags=flags, variables=variables)
    assert launched.returncode == 0, launched.stderr[-5_000:]
    records = json.loads((tmp_path / "records.json").read_text())

    for folder, record in records["commands"].items():
        assert record["sharding"] == [distributed_type, is_sharded]
        assert_saved_as_trained(tmp_path / folder, record)
        assert_resumed_as_unbroken(tmp_path / folder, record)
    assert launched.stderr.count("is unfinished or damaged") == len(records["commands"])
    assert records["textcnn"] == ["MULTI_CPU", False]

    # Each process encoded half of the script's texts, with a whole encoder.
    assert records["script"]["sharding"] == [distributed_type, is_sharded]
    alone = TextEncoder(str(files / "base"), stable=True)(topic_texts(400)[0])
    np.testing.assert_allclose(records["script"]["vectors"], alone, atol=1e-4)
    # The audited accuracy counts each of the 61 validation rows once.
    logged, expected = records["script"]["accuracies"]
    assert logged == expected


def assert_saved_as_trained(folder, record):
    trained = np.array(record["probabilities"])
    predicted = read_csv(folder / "new.csv")
    assert [row["predicted_label"] for row in predicted] == [NAMES[label] for label in trained.argmax(axis=1)]
    assert [float(row["confidence"]) for row in predicted] == pytest.approx(trained.max(axis=1), abs=1e-4)
    assert record["rows predicted"] == [30, 30]
    metrics, config = (json.loads((folder / "unbroken" / name).read_text()) for name in ("metrics.json", "config.json"))
    assert metrics["test_accuracy"] == np.mean([row["predicted_label"] == row["label"] for row in predicted])
    assert config["architectures"] == ["BertForSequenceClassification"]


def assert_resumed_as_unbroken(folder, record):
    """The checkpoint of step 2 was damaged, so the run goes on from that of step 1."""
    assert (record["steps"], record["resumed steps"]) == ([1, 2, 3, 4], [2, 3, 4])
    torch.testing.assert_close(*(load_file(folder / run / "model.safetensors") for run in ("resumed", "unbroken")))
    assert not (folder / "resumed/checkpoints").exists()

"""What a script's pushes put on the Hub, during training and at its end."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.loopback_hub import TOKEN, loopback_hub

PUSH = """
import os
import sys
from huggingface_hub import constants
from transformers import Trainer
from hf_lld import ConsensusConfig, ConsensusTrainer
from tests.tiny import noisy_dataset, tiny_bert, tiny_tokenizer

endpoint, folder = sys.argv[1:]
assert constants.ENDPOINT == endpoint
# The stock trainer goes last, which shows that ours leaves the pushes of other trainers alone.
for name, trainer_class, strategy in [
    ("ours", ConsensusTrainer, "every_save"),
    ("checkpoints", ConsensusTrainer, "checkpoint"),
    ("stock", Trainer, "every_save"),
]:
    args = ConsensusConfig(
        f"{folder}/{name}",
        encoder=None,
        max_steps=1,
        use_cpu=True,
        push_to_hub=True,
        hub_strategy=strategy,
        hub_token=os.environ["HF_TOKEN"],
    )
    trainer = trainer_class(tiny_bert(), args, train_dataset=noisy_dataset(), processing_class=tiny_tokenizer())
    trainer.train()
    trainer.push_to_hub()
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("pushing")


@pytest.fixture(scope="module")
def repositories(folder):
    with loopback_hub(folder / "home") as hub:
        command = [sys.executable, "-c", PUSH, hub.endpoint, folder]
        result = subprocess.run(command, env=hub.environment, cwd=Path(__file__).parents[2], capture_output=True)
    assert result.returncode == 0, result.stderr.decode()
    return hub.repositories


def files_holding(secret, files):
    return [name for name, content in files.items() if str(secret).encode() in content]


def test_the_stock_trainer_still_uploads_the_token_and_the_local_path(repositories, folder):
    assert files_holding(TOKEN, repositories["tester/stock"]) == ["training_args.bin"]
    assert files_holding(folder, repositories["tester/stock"]) == ["training_args.bin"]


@pytest.mark.parametrize(("name", "subfolder"), [("ours", ""), ("checkpoints", "last-checkpoint/")])
def test_ours_uploads_the_model_without_them(repositories, folder, name, subfolder):
    files = repositories[f"tester/{name}"]
    assert f"{subfolder}model.safetensors" in files
    assert files_holding(TOKEN, files) == []
    assert files_holding(folder, files) == []
    assert (folder / name / "training_args.bin").is_file()

"""A run that the first release left unfinished, at step 4 of 16. It went on to the weights `finished.safetensors`."""

import shutil
from pathlib import Path
from pkgutil import resolve_name

import pytest
import torch
from safetensors.torch import load_file

from hf_lld.classification.progress import ProgressBar
from tests.cli.commands import run

STORED = Path(__file__).parents[1] / "stored_format_1"
FLAGS = "--model model --method lld --epochs 2 --batch-size 5 --learning-rate 0.01 --validation-share 0 --resume"


@pytest.mark.usefixtures("full_precision")
def test_it_goes_on_from_its_checkpoint_to_the_same_weights(tmp_path, monkeypatch):
    folder, steps = shutil.copytree(STORED / "unfinished", tmp_path / "run"), []
    monkeypatch.chdir(STORED)
    monkeypatch.setattr(ProgressBar, "on_step_end", lambda _, args, state, *rest, **kw: steps.append(state.global_step))
    assert run("train", "data.csv", "--output-dir", folder, *FLAGS.split()) == 0
    assert steps == [*range(5, 17)]
    files = load_file(folder / "model.safetensors"), load_file("finished.safetensors")
    # A key's bias has no effect, so Adam moves it by rounding errors alone, and those differ between builds of torch.
    weights = [{name: value for name, value in file.items() if not name.endswith("key.bias")} for file in files]
    torch.testing.assert_close(*weights, atol=1e-3, rtol=0)


def test_its_pickled_arguments_open():
    args = torch.load(STORED / "unfinished/checkpoints/checkpoint-4/training_args.bin", weights_only=False)
    assert (type(args).__name__, args.guidance_weight, args.learning_rate) == ("LLDConfig", 1, 0.01)
    assert issubclass(resolve_name("hf_lld.trainers.consensus_config:ConsensusConfig"), type(args))

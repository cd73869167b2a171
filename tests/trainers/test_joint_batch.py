import json

import pytest
import torch
from safetensors.torch import load_file

from tests.launching import launch_two_processes
from tests.trainers import joint_batch_run


def test_two_processes_match_one_on_the_joint_batch(tmp_path):
    launched = launch_two_processes(joint_batch_run.__file__, tmp_path / "two")
    assert launched.returncode == 0, launched.stderr
    joint_batch_run.train_all(tmp_path / "one")

    one, two = (json.loads((tmp_path / run / "logs.json").read_text()) for run in ("one", "two"))
    assert (one["world_size"], two["world_size"]) == (1, 2)
    for name in joint_batch_run.CASES:
        assert two[name] == pytest.approx(one[name], abs=1e-4), name
    torch.testing.assert_close(*(load_file(tmp_path / run / "weights.safetensors") for run in ("one", "two")))

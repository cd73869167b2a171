"""Ctrl-C, a kill, a full disk, damage and a missing Hub."""

import errno
import io
import shutil
from contextlib import contextmanager

import pytest
import torch
from huggingface_hub import constants
from safetensors.torch import load_file

from hf_lld.classification.progress import ProgressBar
from hf_lld.cli.main import exit_status
from tests.cli.commands import AUDIT_FILES, run, training, write_csv
from tests.insertion import tiny


@contextmanager
def room_for(size):
    """Real failures of every library's writes, as on a full disk."""
    resource = pytest.importorskip("resource")
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.fixture(scope="module")
def unbroken(files, tmp_path_factory):
    folder = tmp_path_factory.mktemp("unbroken")
    assert run(*training(files, folder)) == 0
    return folder


@pytest.fixture(scope="module")
def interrupted(files, tmp_path_factory):
    """Stopped at step 30 of 54, with a checkpoint every 9 steps."""

    def interrupt(self, args, state, control, **_):
        if state.global_step == 30:
            raise KeyboardInterrupt

    folder = tmp_path_factory.mktemp("interrupted")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ProgressBar, "on_step_end", interrupt)
        assert run(*training(files, folder)) == 130
    return folder


def assert_same_weights(*folders):
    torch.testing.assert_close(*(load_file(folder / "model.safetensors") for folder in folders), atol=0, rtol=0)


def test_an_interrupted_run_leaves_no_model_and_resumes_to_the_same_one(files, unbroken, interrupted, tmp_path, capsys):
    assert [path.name for path in interrupted.iterdir()] == ["checkpoints"]
    # Elsewhere, since people move folders.
    folder = shutil.copytree(interrupted, tmp_path / "moved")
    (folder / "checkpoints/checkpoint-36").mkdir()
    (folder / "checkpoints/checkpoint-40.bak").mkdir()
    assert run(*training(files, folder)) == 1
    assert "Pass --resume" in capsys.readouterr().err
    assert run(*training(files, folder, "--resume", "--seed", 7)) == 1
    assert "a different seed" in capsys.readouterr().err
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("hf_lld.classification.training.rank_and_world_size", lambda: (0, 2))
        assert run(*training(files, folder, "--resume")) == 1
    assert "a different number of processes" in capsys.readouterr().err
    assert run(*training(files, folder, "--resume")) == 0
    assert_same_weights(unbroken, folder)


@pytest.mark.parametrize("pattern", ["checkpoint-27/model.safetensors", "*/optimizer.pt"])
def test_a_damaged_checkpoint_is_named_and_passed_over(files, unbroken, interrupted, tmp_path, capsys, pattern):
    folder = shutil.copytree(interrupted, tmp_path / "model")
    for file in (folder / "checkpoints").glob(pattern):
        file.write_bytes(file.read_bytes()[:-100])
    assert run(*training(files, folder, "--resume")) == 0
    assert "checkpoint-27 is unfinished or damaged" in capsys.readouterr().err
    assert_same_weights(unbroken, folder)


@pytest.mark.parametrize("room", [10, 5_000, 30_000], ids=["record", "weights", "optimizer"])
def test_training_resumes_after_a_full_disk(files, unbroken, tmp_path, capsys, room):
    with room_for(room):
        assert run(*training(files, tmp_path)) == 1
    assert "The disk is full" in capsys.readouterr().err
    assert not (tmp_path / "config.json").exists()
    assert run(*training(files, tmp_path, "--resume")) == 0
    assert_same_weights(unbroken, tmp_path)


def test_the_checkpoints_stay_until_the_saved_model_has_loaded(files, unbroken, tmp_path, capsys):
    def with_empty_embeddings(trainer):
        return {**trainer.model.state_dict(), "bert.embeddings.word_embeddings.weight": torch.empty(0)}

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("hf_lld.patched_trainer.PatchedTrainer.whole_state_dict", with_empty_embeddings)
        assert run(*training(files, tmp_path)) == 1
    assert "does not load. Its checkpoints are still in" in capsys.readouterr().err
    assert [path.name for path in tmp_path.iterdir()] == ["checkpoints"]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("hf_lld.classification.training.sharding", lambda: "fsdp")
        assert run(*training(files, tmp_path, "--resume")) == 1
    assert "a different sharding" in capsys.readouterr().err
    assert run(*training(files, tmp_path, "--resume")) == 0
    assert_same_weights(unbroken, tmp_path)


def test_the_card_lists_only_the_settings_in_force(unbroken):
    card = (unbroken / "README.md").read_text(encoding="utf-8")
    assert "| final_audit_weight | 0.5 |" in card
    assert not any(name in card for name in ("noise_rate", "guidance_", "class_shares"))


def test_an_audit_is_written_whole_or_not_at_all(files, tmp_path, capsys):
    command = ["audit", files / "train.csv", "--encoder", "none", "--output-dir", tmp_path]
    # Enough for issues.csv, but not for the page.
    with room_for(30_000):
        assert run(*command) == 1
    assert "The disk is full" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())
    (tmp_path / ".left-by-a-kill.partial").mkdir()
    assert run(*command) == 0
    assert {file.name for file in tmp_path.glob("[!.]*")} == AUDIT_FILES
    assert (tmp_path / "issues.csv").stat().st_size < 30_000


@pytest.mark.parametrize("name", ["out.csv", "out.parquet", "out.xlsx"])
def test_a_full_disk_keeps_the_earlier_predictions(files, unbroken, tmp_path, capsys, name):
    (tmp_path / name).write_text("earlier")
    with room_for(1_000):
        assert run("predict", unbroken, files / "test.csv", "--output", tmp_path / name) == 1
    assert "The disk is full" in capsys.readouterr().err
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]


@pytest.mark.parametrize("command", ["train", "predict", "audit", "insert", "train-insertion"])
@pytest.mark.parametrize("fault", ["offline", "damaged"])
def test_a_model_that_cannot_load_gets_one_line(files, tiny_config, tmp_path, monkeypatch, capsys, command, fault):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    model, out = "nobody/nothing", tmp_path / "out"
    if fault == "damaged":
        model = tmp_path / "model"
        if command == "insert":
            tiny.random_model(tiny_config()).save_pretrained(model)
        else:
            shutil.copytree(files / "base", model)
        (model / "model.safetensors").write_bytes(b"cut short")
    write_csv(tmp_path / "prose.csv", ["text"], zip(tiny.paragraphs(4)))
    flags = {
        "train": [files / "train.csv", "--model", model, "--method", "plain", "--output-dir", out],
        "predict": [model, files / "test.csv", "--output", tmp_path / "out.csv"],
        "audit": [files / "train.csv", "--encoder", model, "--output-dir", out],
        "insert": ["--passage", "It rained. We left.", "--sentence", "All day.", "--model", model],
        "train-insertion": [tmp_path / "prose.csv", "--encoder", model, "--output-dir", out],
    }
    assert run(command, *flags[command]) == 1
    message = capsys.readouterr().err.splitlines()[-1]
    assert message.startswith("hf-lld: error:") and str(model) in message
    assert {"offline": "cannot be reached", "damaged": "is damaged"}[fault] in message
    assert not list(tmp_path.glob("out*"))


def test_only_faults_that_a_user_can_mend_lose_their_traceback(capsys):
    def fail(error):
        raise error

    assert exit_status("x", lambda: torch.empty(2**60, dtype=torch.uint8)) == 1
    assert "Out of memory" in capsys.readouterr().err
    assert exit_status("x", lambda: fail(OSError(errno.ENOSPC, "No space left on device"))) == 1
    assert "The disk is full" in capsys.readouterr().err
    with pytest.raises(ValueError, match="a bug"):
        exit_status("x", lambda: fail(ValueError("a bug: unexpected positional argument")))


def test_text_that_the_console_cannot_show_is_escaped(monkeypatch):
    console = io.TextIOWrapper(io.BytesIO(), encoding="ascii", write_through=True)
    monkeypatch.setattr("sys.stdout", console)
    assert exit_status("hf-lld", lambda: print("café", end="")) == 0
    assert console.buffer.getvalue() == rb"caf\xe9"

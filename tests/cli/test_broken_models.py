"""Models that would give every text the same answer."""

import re

import pytest
import torch

from tests.cli.commands import run, training
from tests.tiny import tiny_bert, tiny_tokenizer


def predicting(model, files, tmp_path):
    return "predict", model, files / "test.csv", "--output", tmp_path / "labelled.csv"


def test_a_model_without_its_tokenizer_is_refused(files, tmp_path, capsys):
    tiny_bert().save_pretrained(bare := tmp_path / "bare")
    for command in (training(files, tmp_path / "out", "--model", bare), predicting(bare, files, tmp_path)):
        assert run(*command) == 1
        assert "has no tokenizer files" in capsys.readouterr().err
    assert [item.name for item in tmp_path.iterdir()] == ["bare"]


@pytest.mark.parametrize("held_out", [0, 0.1])
def test_a_diverged_run_saves_no_model(files, tmp_path, capsys, held_out):
    flags = "--learning-rate", 1e30, "--epochs", 0.3, "--validation-share", held_out
    assert run(*training(files, tmp_path, *flags)) == 1
    assert "lower --learning-rate" in capsys.readouterr().err
    assert not (tmp_path / "config.json").exists()


def test_a_diverged_model_labels_nothing(files, tmp_path, capsys):
    model = tiny_bert()
    torch.nn.init.constant_(model.classifier.weight, torch.nan)
    for part in (model, tiny_tokenizer()):
        part.save_pretrained(tmp_path / "model")
    assert run(*predicting(tmp_path / "model", files, tmp_path)) == 1
    assert "hold NaN or infinity" in capsys.readouterr().err
    assert not (tmp_path / "labelled.csv").exists()


def test_a_length_that_leaves_no_room_for_words_is_refused(files, tmp_path, capsys):
    assert run(*training(files, tmp_path, "--max-length", 2)) == 1
    assert "--max-length must be above 3" in capsys.readouterr().err


@pytest.mark.parametrize("use", ["model", "predict", "8-bit encoder", "exact encoder"])
def test_a_model_whose_body_would_be_random_is_refused(files, tmp_path, capsys, monkeypatch, use):
    # As in Jina's BERT, whose feed-forward layers have names that only its own code knows.
    model, folder = tiny_bert(), tmp_path / "model"
    weights = {name.replace("intermediate.dense", "mlp.gated"): value for name, value in model.state_dict().items()}
    model.save_pretrained(folder, state_dict=weights)
    tiny_tokenizer().save_pretrained(folder)
    monkeypatch.setenv("HF_LLD_EXACT_VECTORS", str(int(use == "exact encoder")))
    monkeypatch.setattr("hf_lld.classification.training._audit", pytest.fail)
    commands = {"model": training(files, tmp_path / "out", "--model", folder)}
    commands["predict"] = predicting(folder, files, tmp_path)
    auditing = "audit", files / "test.csv", "--encoder", folder, "--output-dir", tmp_path / "out"
    assert run(*commands.get(use, auditing)) == 1
    assert re.search(r"lacks . weights?, such as .*layer\.0\.intermediate.* random ones", capsys.readouterr().err)
    assert not (tmp_path / "out").exists()

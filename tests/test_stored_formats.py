"""What a release stored must open in every later one. Never rewrite a fixture: a new format gets a new folder.

TextCNN and InsertGNN keep their fixtures beside their own tests.
"""

import json
import shutil
from pathlib import Path

import pytest

from hf_lld.features.cache import cached_features
from tests.cli.commands import read_csv, run

STORED = Path(__file__).parent / "stored_format_1"


def read_json(path):
    return json.loads(path.read_text(encoding="utf-8"))


def assert_keeps_shape(old, new):
    """Programs read these files, so a key may be added but never dropped or retyped."""
    if isinstance(old, dict):
        for key, value in old.items():
            assert_keeps_shape(value, new[key])
    elif isinstance(old, list) and old and new:
        assert_keeps_shape(old[0], new[0])
    else:
        assert type(new) is type(old)


def test_a_model_predicts_as_it_did(tmp_path):
    assert run("predict", STORED / "model", STORED / "data.csv", "--output", tmp_path / "predicted.csv") == 0
    old, new = read_csv(STORED / "predicted.csv"), read_csv(tmp_path / "predicted.csv")
    assert [row["predicted_label"] for row in new] == [row["predicted_label"] for row in old]
    assert [float(row["confidence"]) for row in new] == pytest.approx([float(r["confidence"]) for r in old], abs=1e-4)


def test_a_runs_record_and_a_review_are_accepted_and_the_results_keep_their_shape(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(STORED)
    (tmp_path / "checkpoints").mkdir()
    flags = ["--model", "model", "--encoder", "none", "--reviewed", "reviewed.csv", "--test", "data.csv", "--resume"]
    newer = {**read_json(STORED / "run.json"), "format_version": 99}
    (tmp_path / "checkpoints/run.json").write_text(json.dumps(newer))
    assert run("train", "data.csv", "--output-dir", tmp_path, *flags) == 1
    assert "Upgrade hf_lld" in capsys.readouterr().err

    shutil.copy(STORED / "run.json", tmp_path / "checkpoints")
    assert run("train", "data.csv", "--output-dir", tmp_path, *flags) == 0
    for name in ("metrics.json", "summary.json"):
        assert_keeps_shape(read_json(STORED / name), read_json(tmp_path / name))
    issues = {row["row"]: row for row in read_csv(tmp_path / "issues.csv")}
    assert list(issues["0"])[:6] == ["row", "text", "label", "suggested_label", "score", "flagged"]
    for row in read_csv(STORED / "reviewed.csv"):
        assert issues[row["row"]]["suggested_label"] == row["label"]


def test_recorded_runs_are_not_repeated(tmp_path, capsys):
    shutil.copy(STORED / "runs.jsonl", tmp_path)
    flags = ["--datasets", "cr", "--methods", "plain", "--noise-rates", 0.4, "--seeds", 1]
    assert run("reproduce", "lld", "--output-dir", tmp_path, *flags) == 0
    assert "to do" not in capsys.readouterr().err
    assert "| 40% | plain | 1 | 65.8 | 60.0 | 55.0 |" in (tmp_path / "tables.md").read_text(encoding="utf-8")


def test_cached_features_are_found(monkeypatch):
    monkeypatch.setenv("HF_LLD_CACHE", str(STORED / "cache"))
    (features,) = cached_features(["word"], pytest.fail, recipe={"kind": "fixture"})
    assert features.tolist() == [[1, 2]]

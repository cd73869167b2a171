"""What a release stored must open in every later one. Never rewrite a fixture: a new format gets a new folder.

TextCNN and InsertGNN keep their fixtures beside their own tests.
"""

import json
import shutil
from pathlib import Path

import pytest

from hf_lld import InsertGNNConfig, InsertionProcessor
from hf_lld.features.cache import cached_features
from hf_lld.features.encoder import embed_texts
from hf_lld.io.storage import write_text
from tests.cli.commands import read_csv, run

STORED = Path(__file__).parent / "stored_format_1"
E5, MINILM = "intfloat/e5-small-v2", "sentence-transformers/all-MiniLM-L6-v2"
COMMITS = {
    E5: "ffb93f3bd4047442299a41ebb6fa998a38507c52",
    MINILM: "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    "HuggingFaceTB/SmolLM2-135M": "93efa2f097d58c2a74874c7e644dbc9b0cee75a2",
}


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


@pytest.fixture
def stored_cache(tmp_path, monkeypatch):
    """The stored features, and of each model that made them only its commit, so that nothing can be computed."""
    for name, commit in COMMITS.items():
        folder = tmp_path / f"models--{name.replace('/', '--')}"
        for file, content in {"refs/main": commit, f"snapshots/{commit}/config.json": "{}"}.items():
            write_text(folder / file, content)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setenv("HF_LLD_CACHE", str(shutil.copytree(STORED / "cache", tmp_path / "cache")))


@pytest.mark.parametrize(("encoder", "first"), [(E5, -0.05808365), (MINILM, -0.07677651)])
def test_cached_sentence_vectors_are_found(stored_cache, encoder, first):
    assert embed_texts(["Ice melts."], encoder)[0, 0] == pytest.approx(first)


def test_cached_insertion_features_are_found(stored_cache):
    processor = InsertionProcessor(InsertGNNConfig.from_pretrained(STORED / "insertion"))
    (row,) = processor([{"context": "[A] Ice melts. [B]", "sentence": "It turns to water."}])
    assert row["sentence_embedding"][0] == pytest.approx(0.003127315)
    assert row["evidence"][0, 0] == pytest.approx(-25.19619)


def test_a_cache_file_of_any_kind_is_read(stored_cache):
    (features,) = cached_features(["word"], pytest.fail, recipe={"kind": "fixture"})
    assert features.tolist() == [[1, 2]]

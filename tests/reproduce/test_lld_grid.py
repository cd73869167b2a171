"""`hf-lld reproduce lld` on a tiny grid."""

import csv
import json

import pytest

from hf_lld.classification.recipe import Recipe
from hf_lld.cli.main import main
from hf_lld.reproduce import lld_experiment, noisy_labels, papers
from hf_lld.reproduce.grids import BERT, CORPORA, LLD_METHODS, PAPER_LLD, LLDGrid
from hf_lld.reproduce.lld_experiment import LLDExperiment
from hf_lld.reproduce.lld_report import write_lld_report
from hf_lld.reproduce.runs import read_runs
from tests.launching import launch_two_processes
from tests.small_corpora import write_small_corpora
from tests.tiny import WORDS, flipped, tiny_bert, tiny_tokenizer, topic_texts


@pytest.fixture
def data(tmp_path, monkeypatch):
    folder = write_small_corpora(tmp_path / "data")
    texts, labels = topic_texts(400)
    (folder / "custrev.all").write_text("".join(f"{label} {text}\n" for label, text in zip(labels, texts, strict=True)))
    tiny_bert(dropout=0.1).save_pretrained(folder / "bert")
    tiny_tokenizer().save_pretrained(folder / "bert")
    monkeypatch.setenv("HF_LLD_DATA_DIR", str(folder))
    monkeypatch.setitem(noisy_labels.METHODS["consensus"].settings, "encoder", str(folder / "bert"))
    return folder


def reproduce(output, *flags):
    return main(["reproduce", "lld", "--output-dir", str(output), *map(str, flags)])


@pytest.fixture
def pretend(data, monkeypatch):
    """Replaces training, and lists what it was asked for."""
    calls = []

    def run_method(data, split, scored, method, recipe):
        calls.append(
            {"data": data, "split": split, "scored": scored, **vars(recipe), **recipe.settings, "method": method}
        )
        return {"accuracy": 50.0 + len(calls), "last_accuracy": 50.0}

    monkeypatch.setattr(lld_experiment, "run_method", run_method)
    monkeypatch.setattr(lld_experiment, "training_seconds", lambda *_: 600)
    return calls


def test_every_method_learns_through_noise_and_is_reported(data, tmp_path, capsys):
    vectors = data / "vectors.txt"
    vectors.write_text("".join(f"{word} {n // 10 == 0:d} {n // 10 == 1:d} {n / 60}\n" for n, word in enumerate(WORDS)))
    flags = ["--datasets", "CR", "--models", data / "bert", "--noise-rates", 0.2, "--seeds", 1]
    flags += ["--word-vectors", vectors]
    assert reproduce(tmp_path / "out", *flags, "--learning-rate", 0.02, "--epochs", 4) == 0
    assert "10 runs to do, of 10: roughly" in capsys.readouterr().err
    runs = {run["method"]: run for run in read_runs(tmp_path / "out/runs.jsonl")}
    assert tuple(runs) == LLD_METHODS
    assert (runs["lld-dw"]["model"], runs["lld-dw"]["word_vectors"]) == ("bert", "vectors.txt")
    # Scored on flipped labels, no method could pass 80 by much.
    assert min(run["last_accuracy"] for run in runs.values()) > 80
    assert runs["consensus"]["accuracy"] > 90
    assert runs["cleanlab"]["steps"] < runs["plain"]["steps"] == runs["consensus"]["steps"]
    tables = (tmp_path / "out/tables.md").read_text()
    assert f"| 20% | consensus † | 1 | {runs['consensus']['accuracy']:.1f} |" in tables
    (picture,) = (tmp_path / "out").glob("*.png")
    assert f"({picture.name})" in tables and picture.read_bytes().startswith(b"\x89PNG")


def test_a_launch_splits_the_grid_and_a_folder_brings_real_noise(tmp_path):
    (tmp_path / "tickets").mkdir()
    for seed, (split, rate) in enumerate({"train": 0.2, "test": 0}.items()):
        texts, labels = topic_texts(300, seed=seed)
        with (tmp_path / f"tickets/{split}.csv").open("w", newline="") as file:
            csv.writer(file).writerows([("text", "label"), *zip(texts, flipped(labels, rate), strict=True)])
    flags = ["--datasets", tmp_path / "tickets", "--methods", "plain", "LLD", "--seeds", 2, "--epochs", 4]
    done = launch_two_processes("-m", "hf_lld", "reproduce", "lld", "--output-dir", tmp_path / "out", *flags)
    assert done.returncode == 0, done.stderr
    assert "2 runs to do, of 2" in done.stderr
    runs = read_runs(tmp_path / "out/runs.jsonl")
    assert sorted((run["seed"], run["method"]) for run in runs) == [(1, "lld"), (1, "plain"), (2, "lld"), (2, "plain")]
    assert {(run["dataset"][:8], run["noise_rate"], run["steps"]) for run in runs} == {("tickets@", None, 24)}
    assert "| real | lld | 2 |" in (tmp_path / "out/tables.md").read_text()
    with (tmp_path / "tickets/train.csv").open("a") as file:
        file.write("w1 w2,0\n")
    assert LLDExperiment(LLDGrid([str(tmp_path / "tickets")])).plans()[0]["dataset"] != runs[0]["dataset"]
    assert min(run["accuracy"] for run in runs) > 85


def test_shards_and_a_resumed_grid_do_each_run_once(pretend, tmp_path):
    flags = ["--datasets", "cr", "--methods", "plain", "R-Drop", "--noise-rates", 0, 0.4, "--seeds", 2, "--folds", 2]
    assert reproduce(tmp_path / "out", *flags, "--shard", "2/2") == 0
    assert sorted(call["method"] for call in pretend) == ["plain"] * 4 + ["r-drop"] * 4
    record = tmp_path / "out/runs.jsonl"
    record.write_bytes(record.read_bytes()[:-20])
    for _ in range(2):
        assert reproduce(tmp_path / "out", *flags) == 0
    assert (len(pretend), len(read_runs(record))) == (17, 16)
    record.write_bytes(record.read_bytes() * 2)
    assert reproduce(tmp_path / "out", *flags) == 0
    assert "| 40% | r-drop | 4 |" in (tmp_path / "out/tables.md").read_text()


def test_methods_meet_the_same_rows_and_lld_is_told_the_rate(pretend, tmp_path):
    flags = ["--methods", "plain", "lld", "--noise-rates", 0.4, "--seeds", 1, "--train-rows", 50]
    assert reproduce(tmp_path / "out", "--datasets", "cr", "sst1", *flags) == 0
    plain, lld, sst, _ = pretend
    assert plain["data"].texts == lld["data"].texts
    assert plain["data"].labels.tolist() == lld["data"].labels.tolist()
    assert (len(plain["split"].train), len(plain["data"].texts)) == (50, 50 + 36)
    assert (lld["noise_rate"], lld["preprocessing"], sst["preprocessing"]) == (0.4, "standard", "sst")
    assert "| LLD | paper |  | 0.5109 | 0.3231 | 0.2134 |" in (tmp_path / "out/tables.md").read_text()


def test_sst_can_be_run_without_its_phrases(pretend, tmp_path):
    flags = ["--methods", "plain", "--noise-rates", 0, "--seeds", 1]
    assert reproduce(tmp_path / "out", "--datasets", "sst2", "SST-2-sentences", *flags) == 0
    whole, sentences = pretend
    assert set(sentences["data"].texts) < set(whole["data"].texts)
    assert (sentences["scored"].texts, pretend[1]["preprocessing"]) == (whole["scored"].texts, "sst")
    assert (tmp_path / "out/tables.md").read_text().count("| 0% | plain | 1 | 87.9 |") == 2


def test_a_failing_run_is_named_and_the_finished_ones_are_reported(pretend, tmp_path, monkeypatch, capsys):
    def run_method(data, split, scored, method, *_, **__):
        if method == "gce":
            raise MemoryError
        return {"accuracy": 61.0, "last_accuracy": 60.0}

    monkeypatch.setattr(lld_experiment, "run_method", run_method)
    assert reproduce(tmp_path / "out", "--datasets", "cr", "--methods", "plain", "gce", "--models", "TextCNN") == 1
    assert "This run failed: seed 1, fold 1, dataset cr, model textcnn" in capsys.readouterr().err
    assert "| 0% | plain | 1 | 84.2 | 61.0 | 60.0 |" in (tmp_path / "out/tables.md").read_text()


def test_pruning_does_not_change_the_batch_size(data, monkeypatch):
    monkeypatch.setattr("hf_lld.classification.families.SMALL_DATA_ROWS", 300)
    monkeypatch.setattr(noisy_labels, "kept_by_cleanlab", lambda labels, *_: slice(64))
    rows = noisy_labels.rows_of(lld_experiment.load_dataset("cr"))
    assert noisy_labels.run_method(*rows, "cleanlab", Recipe(str(data / "bert"), "plain", epochs=1))["steps"] == 64 / 32


def test_an_estimate_runs_and_writes_nothing(pretend, tmp_path, capsys):
    assert reproduce(tmp_path / "out", "--datasets", "cr", "--methods", "plain", "cleanlab", "--estimate") == 0
    assert "18 runs to do, of 18: roughly 6 hours" in capsys.readouterr().err
    assert not pretend and not (tmp_path / "out").exists()


def test_the_papers_protocol():
    plans = LLDExperiment(LLDGrid(methods=["lld"], **PAPER_LLD)).plans()
    assert len({tuple(plan.values()) for plan in plans}) == (3 * 10 + 2) * 2 * 5 * 5
    assert papers.lld_accuracy("bert-base-uncased", "cr", "lld-printed", 0.4) == 73.33
    assert papers.lld_accuracy("textcnn", "cr", "r-drop", 0.4) is None
    # The paper's own row of averages.
    assert sum(papers.lld_accuracy(BERT, name, "lld", 0.4) for name in CORPORA) / 5 == pytest.approx(74.03)


def test_gains_are_paired_by_seed_and_never_across_settings(tmp_path):
    def run(method, seed, accuracy, epochs=None):
        plan = (seed, seed, "mr", "textcnn", 0.4, method, epochs, None, None, None)
        return {**dict(zip(LLDExperiment.fields, plan, strict=True)), "accuracy": accuracy, "last_accuracy": 50}

    runs = [run("plain", 1, 60), run("plain", 2, 70), run("plain", 3, 0, epochs=1)]
    write_lld_report([*runs, run("lld", 2, 73), run("lld", 1, 61), run("lld", 3, 67)], tmp_path)
    assert "| 40% | lld | 3 | 70.2 | 67.0 ± 6.0 | 50.0 ± 0.0 | +2.0 ± 1.4 |" in (tmp_path / "tables.md").read_text()
    assert "| lld | +2.0 ± 1.4, ahead in 2 of 2 |" in (tmp_path / "tables.md").read_text()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--noise-rates", 40], "such as 0.4"),
        (["--folds", 11], "at most 10"),
        (["--seeds", 0], "--seeds"),
        (["--epochs", -1], "--epochs"),
        (["--shard", "0/2"], "--shard"),
        (["--datasets", "imdb"], "neither one of mr"),
        (["--datasets", "cr", "--methods", "plain", "--models", "textcnn", "./missing"], "neither a folder"),
    ],
)
def test_bad_input_stops_before_any_run(data, tmp_path, capsys, flags, message):
    assert reproduce(tmp_path / "out", *flags) == 1
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(("name", "message"), [("tables.md", "not empty"), ("runs.jsonl", "another kind")])
def test_a_folder_with_other_work_is_left_alone(tmp_path, capsys, name, message):
    (tmp_path / name).write_text(content := json.dumps({"table": "toefl", "accuracy": 1}))
    assert reproduce(tmp_path) == 1
    assert message in capsys.readouterr().err
    assert [file.read_text() for file in tmp_path.iterdir()] == [content]

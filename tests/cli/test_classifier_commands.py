"""`hf-lld train`, `predict` and `audit`, as a user runs them."""

import json
import subprocess
import sys

import pytest
from huggingface_hub import ModelCard
from transformers import pipeline

from hf_lld.classification.held_out import split_rows
from hf_lld.labels.options import ReadingOptions
from hf_lld.labels.reading.tables import read_labelled
from tests.cli.commands import AUDIT_FILES, NAMES, read_csv, run, training, unless_given, write_csv
from tests.launching import launch_two_processes
from tests.loopback_hub import USER, loopback_hub
from tests.tiny import flipped, tiny_bert, tiny_tokenizer, topic_texts


@pytest.mark.parametrize(
    "flags",
    [[], ["--method", "lld"], ["--method", "plain"], ["--model", "textcnn", "--learning-rate", 1, "--epochs", 3]],
    ids=["consensus", "lld", "plain", "textcnn"],
)
def test_train_then_predict(files, tmp_path, capsys, flags):
    model = tmp_path / "model"
    assert run(*training(files, model, *flags)) == 0
    metrics = json.loads((model / "metrics.json").read_text())
    assert f"Test accuracy: {metrics['test_accuracy']:.1%}" in capsys.readouterr().out
    assert metrics["test_accuracy"] > 0.7
    assert (metrics["labels"], metrics["unlabelled_rows"]) == (NAMES, 2)
    saved = {path.name for path in model.iterdir()}
    assert not any(name.endswith(".bin") or name == "checkpoints" for name in saved)
    assert (saved > AUDIT_FILES) == (metrics["method"] == "consensus")
    assert ModelCard.load(model / "README.md").data.eval_results[0].metric_value == round(metrics["test_accuracy"], 4)

    assert run("predict", model, files / "test.csv", "--output", tmp_path / "predicted.csv") == 0
    rows = read_csv(tmp_path / "predicted.csv")
    assert [{name: row[name] for name in ("id", "text", "label")} for row in rows] == read_csv(files / "test.csv")
    assert sum(row["predicted_label"] == row["label"] for row in rows) / 60 == metrics["test_accuracy"]
    stock = pipeline("text-classification", str(model))([row["text"] for row in rows])
    assert [result["label"] for result in stock] == [row["predicted_label"] for row in rows]
    assert [result["score"] for result in stock] == pytest.approx([float(row["confidence"]) for row in rows], abs=1e-4)


def unlabelled_training(files, tmp_path, labelled, reviewed):
    """The command that trains on the usual texts, of which the first keep their labels and the next are reviewed."""
    rows = [row for row in read_csv(files / "train.csv") if row["label"] in NAMES]
    kept = [[row["text"], row["label"] if place < labelled else ""] for place, row in enumerate(rows)]
    write_csv(tmp_path / "texts.csv", ["text", "label"], kept)
    reviews = [[place, rows[place]["label"]] for place in range(labelled, labelled + reviewed)]
    write_csv(tmp_path / "reviews.csv", ["row", "reviewed_label"], reviews)
    flags = ["--reviewed", tmp_path / "reviews.csv"] if reviewed else []
    _, _, *usual = training(files, tmp_path / "model", "--classes", *NAMES, "--validation-share", 0, *flags)
    return ["train", tmp_path / "texts.csv", *usual], len(rows)


def test_a_start_from_no_labels_trains_on_the_filled_rows_too(files, tmp_path):
    command, rows = unlabelled_training(files, tmp_path, labelled=0, reviewed=40)
    assert run(*command) == 0
    metrics = json.loads((tmp_path / "model" / "metrics.json").read_text())
    assert (metrics["train_rows"], metrics["reviewed_rows"]) == (rows, 40)
    assert metrics["test_accuracy"] > 0.7


def test_a_file_with_labels_of_its_own_is_not_filled_for_a_few_reviews(files, tmp_path):
    command, _ = unlabelled_training(files, tmp_path, labelled=60, reviewed=10)
    assert run(*command) == 0
    assert json.loads((tmp_path / "model" / "metrics.json").read_text())["train_rows"] == 70


def test_training_without_any_label_says_how_to_get_some(files, tmp_path, capsys):
    command, _ = unlabelled_training(files, tmp_path, labelled=0, reviewed=0)
    assert run(*command) == 1
    assert "Label some with hf-lld review" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("content", "flags", "message"),
    [
        ("", [], "is empty"),
        ("text,label\na,x\nb,x\n", [], "only one class"),
        ("text,label\na,x\nb,y\n", ["--text-column", "body"], "no column 'body'"),
        ("text,label\na,x\nb,y\n", ["--model", "./nowhere"], "neither a folder nor a model"),
        ("text,label\na,x\nb,y\n", ["--epochs", 0], "--epochs must be above 0"),
        ("text,label\na,x\nb,y\n", ["--validation-share", 10], "from 0 to 0.5"),
        ("text,label\na,x\nb,y\n", ["--method", "lld", "--noise-rate", 20], "Write 0.2"),
        ("text,label\na,x\nb,y\n", ["--method", "plain", "--noise-rate", 0.1], "would do nothing"),
        ("text,label\na,x\nb,y\n", ["--test", "absent.csv"], "no file or folder"),
        ("text,label\na,x\nb,y\n", ["--word-vectors", "glove.txt"], "is for --model textcnn"),
    ],
)
def test_bad_input_gets_one_line_and_writes_nothing(files, tmp_path, capsys, content, flags, message):
    (tmp_path / "data.csv").write_text(content)
    flags = unless_given({"--model": files / "base"}, flags)
    assert run("train", tmp_path / "data.csv", "--output-dir", tmp_path / "out", *flags) == 1
    [line] = capsys.readouterr().err.splitlines()
    assert message in line
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("command", ["train", "audit"])
def test_a_used_folder_is_left_alone(files, tmp_path, capsys, command):
    (tmp_path / "notes.txt").write_text("mine")
    assert run(command, files / "test.csv", "--output-dir", tmp_path) == 1
    assert "is not empty" in capsys.readouterr().err
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("notes.txt", "mine")]


def test_predict_refuses_an_untrained_model_and_its_own_input(files, tmp_path, capsys):
    tiny_bert().bert.save_pretrained(tmp_path / "encoder")
    tiny_tokenizer().save_pretrained(tmp_path / "encoder")
    assert run("predict", tmp_path / "encoder", files / "test.csv", "--output", tmp_path / "out.csv") == 1
    assert "not a trained classifier" in capsys.readouterr().err
    assert run("predict", files / "base", files / "test.csv", "--output", files / "test.csv") == 1
    assert "the input itself" in capsys.readouterr().err


def test_predict_keeps_empty_and_long_texts_and_clashing_columns(files, tmp_path):
    write_csv(tmp_path / "in.csv", ["text", "confidence"], [("w1 " * 500, "high"), ("", "low"), ("w2", "")])
    assert run("predict", files / "base", tmp_path / "in.csv", "--output", tmp_path / "out.jsonl") == 0
    rows = [json.loads(line) for line in (tmp_path / "out.jsonl").read_text().splitlines()]
    assert [row["input_confidence"] for row in rows] == ["high", "low", ""]
    assert all(0.2 <= row["confidence"] <= 1 for row in rows)


def test_a_review_feeds_audit_and_training(files, tmp_path):
    truth = topic_texts(300, classes=3)[1]
    write_csv(tmp_path / "reviewed.csv", ["row", "label"], [(row, NAMES[truth[row]]) for row in range(60)])
    review = ["--reviewed", tmp_path / "reviewed.csv", "--text-column", "text"]
    assert run("audit", files / "train.csv", "--output-dir", tmp_path / "audit", "--encoder", "none", *review) == 0
    assert run(*training(files, tmp_path / "model", *review)) == 0
    assert (tmp_path / "audit" / "issues.csv").read_bytes() == (tmp_path / "model" / "issues.csv").read_bytes()
    issues = {int(line["row"]): line for line in read_csv(tmp_path / "audit" / "issues.csv")}
    assert [issues[row]["suggested_label"] for row in range(60)] == [NAMES[label] for label in truth[:60]]
    assert issues[301]["label"] == "-1"
    assert f"{files / 'train.csv'} --text-column text --reviewed" in (tmp_path / "audit" / "report.html").read_text()
    low, high = json.loads((tmp_path / "audit" / "summary.json").read_text())["noise_rate_interval"]
    assert low < (flipped(truth, 0.2) != truth).mean() < high


def test_validation_takes_no_copy_no_reviewed_row_and_nothing_from_a_rare_class(tmp_path):
    rows = [("same", "a")] * 100 + [(f"text {n}", "a") for n in range(100)] + [("rare", "b"), ("none", "")]
    write_csv(tmp_path / "data.csv", ["text", "label"], rows)
    write_csv(tmp_path / "reviewed.csv", ["row", "label"], [(row, "a") for row in range(100, 180)])
    data = read_labelled(tmp_path / "data.csv", ReadingOptions(), tmp_path / "reviewed.csv")
    train, validation, _ = split_rows(data, 0.1, seed=0)
    assert validation.tolist() == [*range(180, 200)]
    assert train.tolist() == [*range(180), 200]
    assert not len(split_rows(read_labelled(tmp_path / "data.csv", ReadingOptions()), 0.05, seed=0)[1])


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "hf_lld", "train", "--help"]
    helped = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "--output-dir" in helped.stdout
    assert not {"torch", "transformers", "datasets"} & {
        line.split("|")[-1].strip() for line in helped.stderr.splitlines()
    }


def test_a_pushed_model_loads_by_name_without_our_package_and_holds_no_training_text(files, tmp_path):
    script = (
        "import json, sys; sys.modules['hf_lld'] = None; from transformers import pipeline\n"
        f"print(json.dumps(pipeline('text-classification', '{USER}/tiny')(['w1 w2', 'w21 w22'])))"
    )
    arguments = map(
        str, training(files, tmp_path / "model", "--epochs", 1, "--push-to-hub", f"{USER}/tiny", "--private")
    )
    with loopback_hub(tmp_path / "home") as hub:
        command = [sys.executable, "-m", "hf_lld", *arguments]
        log = subprocess.run(command, env=hub.environment, check=True, capture_output=True, text=True).stderr
        loaded = subprocess.run([sys.executable, "-c", script], env=hub.environment, check=True, capture_output=True)
    assert json.loads(loaded.stdout) == pipeline("text-classification", str(tmp_path / "model"))(["w1 w2", "w21 w22"])
    assert log.index("which is private") < log.index("Training on")
    assert hub.private == {f"{USER}/tiny"}
    pushed = set(hub.repositories[f"{USER}/tiny"])
    assert "README.md" in pushed
    assert not pushed & AUDIT_FILES


TWO_PROCESS_SCRIPT = """
import json, os, sys
import numpy as np
from hf_lld.cli.main import main
from hf_lld.features.cache import cached_features
from hf_lld.distributed import gather_from_all, rank_and_world_size, sharing_work
from hf_lld.trainers.lld_trainer import LLDTrainer

*commands, failing = json.loads(sys.argv[1])
for command in commands:
    assert main(command) == 0
    with sharing_work():
        rank, world_size = rank_and_world_size()
        gather_from_all(None)

computed = []
def compute(chunk):
    computed.extend(chunk)
    return [np.array([[int(item)]]) for item in chunk]
with sharing_work():
    features = cached_features(list("0123456"), compute, recipe={"test": sys.argv[1]}, chunk_size=2)
    shares = gather_from_all(len(computed))
assert np.concatenate(features).ravel().tolist() == list(range(7))
# Outside our commands and trainers, one process may call alone.
if rank == 1:
    assert np.concatenate(cached_features(list("789"), compute, recipe={"alone": 1})).ravel().tolist() == [7, 8, 9]
print(f"rank {rank} of {world_size}, shares {shares}", flush=True)

if rank == 1:
    LLDTrainer._pair_term = lambda *_: 1 / 0
main(failing)
"""


def test_two_processes_share_the_work_write_once_and_stop_together(files, tmp_path):
    (tmp_path / "script.py").write_text(TWO_PROCESS_SCRIPT)
    commands = [
        training(files, tmp_path / "two", "--model", files / "no dropout", "--batch-size", 8, "--guidance-weight", 1),
        ["predict", tmp_path / "two", files / "test.csv", "--output", tmp_path / "two.csv"],
        ["audit", files / "train.csv", "--output-dir", tmp_path / "audit", "--encoder", "none"],
        training(files, tmp_path / "failed", "--method", "lld"),
    ]
    launched = launch_two_processes(tmp_path / "script.py", json.dumps([list(map(str, words)) for words in commands]))
    assert "rank 1 of 2, shares [4, 3]" in launched.stdout, launched.stderr
    assert launched.stdout.count("Test accuracy") == 1
    assert launched.returncode != 0
    assert "ZeroDivisionError" in launched.stderr
    assert not (tmp_path / "failed" / "config.json").exists()

    assert (
        run(
            *training(
                files, tmp_path / "one", "--model", files / "no dropout", "--batch-size", 16, "--guidance-weight", 1
            )
        )
        == 0
    )
    assert run("predict", tmp_path / "one", files / "test.csv", "--output", tmp_path / "one.csv") == 0
    one, two = ([float(row["confidence"]) for row in read_csv(tmp_path / name)] for name in ("one.csv", "two.csv"))
    assert two == pytest.approx(one, abs=0.01)
    assert (tmp_path / "audit" / "issues.csv").read_bytes() == (tmp_path / "two" / "issues.csv").read_bytes()


def test_class_shares_reach_the_audit_the_training_and_the_pages_commands(files, tmp_path):
    shares = [f"{name}={share}" for name, share in zip(NAMES, (0.6, 0.2, 0.2), strict=True)]
    assert run(*training(files, tmp_path / "model", "--epochs", 1, "--class-shares", *shares)) == 0
    summary = json.loads((tmp_path / "model" / "summary.json").read_text())
    assert summary["flags"][-2:] == ["--class-shares", ",".join(shares)]
    assert "if the class shares that you gave are right" in summary["headline"]
    assert run(*training(files, tmp_path / "plain", "--method", "plain", "--errors", "random")) == 1

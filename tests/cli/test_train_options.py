"""Several text columns, test splits, the metric and the precision of `hf-lld train`."""

import json

import pytest
import torch
from datasets import ClassLabel, Dataset, DatasetDict
from safetensors.torch import load_file
from sklearn.metrics import f1_score
from transformers import pipeline

from tests.cli.commands import NAMES, read_csv, run, training, write_csv
from tests.tiny import topic_texts

COLUMNS = ["--text-column", "title", "--text-column", "body"]


def read_metrics(folder):
    return json.loads((folder / "metrics.json").read_text())


@pytest.fixture
def table(tmp_path):
    """Only `body` tells the class, and it is neither the first column nor the one called `text`."""
    bodies, labels = topic_texts(240)
    rows = [(n, body, f"w{40 + n % 7}", f"w{50 + n % 9}", labels[n]) for n, body in enumerate(bodies)]
    write_csv(tmp_path / "table.csv", ["id", "body", "title", "text", "label"], rows)
    return tmp_path / "table.csv"


@pytest.mark.parametrize(("model", "more"), [("base", []), ("base", ["text"]), ("textcnn", [])])
@pytest.mark.usefixtures("full_precision")
def test_a_model_remembers_its_columns_and_the_stock_pipeline_agrees(files, table, tmp_path, model, more):
    flags = ["--model", files / model, "--learning-rate", 0.02] if model == "base" else ["--model", model]
    flags += [*COLUMNS, *(["--text-column", *more] if more else []), "--encoder", "none", "--epochs", 4]
    assert run("train", table, "--output-dir", tmp_path / "model", *flags) == 0
    assert read_metrics(tmp_path / "model")["text_columns"] == ["title", "body", *more]
    assert "`text` is the column title, and `text_pair` is body" in (tmp_path / "model/README.md").read_text()

    assert run("predict", tmp_path / "model", table, "--output", tmp_path / "out.csv") == 0
    rows = read_csv(tmp_path / "out.csv")
    assert [dict(list(row.items())[:-2]) for row in rows] == read_csv(table)
    assert sum(row["predicted_label"] == row["label"] for row in rows) > 200
    pairs = [{"text": row["title"], "text_pair": "\n".join(map(row.get, ["body", *more]))} for row in rows[:20]]
    stock = pipeline("text-classification", str(tmp_path / "model"))(pairs)
    assert [each["score"] for each in stock] == pytest.approx([float(r["confidence"]) for r in rows[:20]], abs=1e-4)


def test_a_pair_model_is_never_given_other_columns_in_silence(files, table, tmp_path, capsys):
    train = ["train", table, "--output-dir", tmp_path / "model", "--model", files / "base", "--method", "plain"]
    assert run(*train, *COLUMNS, "--test", files / "test.csv") == 1
    assert "no column 'title'" in capsys.readouterr().err
    assert run(*train, *COLUMNS, "--epochs", 1) == 0
    predict = ["predict", tmp_path / "model", files / "test.csv", "--output", tmp_path / "out.csv"]
    assert run(*predict) == 1
    assert "lacks 'title', 'body'" in capsys.readouterr().err
    assert run(*predict, "--text-column", "text") == 0
    assert "reads 2 text columns" in capsys.readouterr().err


def test_the_scores_are_those_of_the_predictions_and_an_unknown_class_counts(files, tmp_path, capsys):
    rows = [(row["text"], row["label"]) for row in read_csv(files / "test.csv")]
    write_csv(tmp_path / "test.csv", ["sentence", "label"], [*rows, ("w1 w2", "new")])
    flags = ["--model", files / "base", "--learning-rate", 0.02, "--encoder", "none", "--test", tmp_path / "test.csv"]
    assert run("train", files / "train.csv", "--output-dir", tmp_path / "model", *flags, "--metric", "macro-F1") == 0
    metrics, printed = read_metrics(tmp_path / "model"), capsys.readouterr().out
    assert run("predict", tmp_path / "model", tmp_path / "test.csv", "--output", tmp_path / "out.csv") == 0
    truth, predicted = zip(*((r["label"], r["predicted_label"]) for r in read_csv(tmp_path / "out.csv")), strict=True)
    assert metrics["test_macro_f1"] == pytest.approx(f1_score(truth, predicted, average="macro"))
    assert metrics["test_classes"][-1] == {"label": "new", "precision": 0, "recall": 0, "f1": 0, "rows": 1}
    assert metrics["settings"]["metric"] == "macro_f1"
    assert f"macro-F1 {metrics['test_macro_f1']:.1%}" in printed
    assert printed.splitlines()[3].split() == ["Class", "Precision", "Recall", "F1", "Rows"]


def test_a_split_stands_in_for_a_test_split_without_labels(files, tmp_path, capsys):
    def split(rows, hidden=False):
        texts, labels = topic_texts(rows, seed=rows)
        table = Dataset.from_dict({"sentence": texts, "label": [-1] * rows if hidden else labels})
        return table.cast_column("label", ClassLabel(names=["no", "yes"]))

    glue = tmp_path / "glue"
    DatasetDict(train=split(60), validation=split(12), test=split(9, hidden=True)).save_to_disk(glue)
    split(60).save_to_disk(tmp_path / "one")
    flags = ["--output-dir", tmp_path / "model", "--model", files / "base", "--method", "plain", "--epochs", 1]
    for arguments, message in [
        ([glue, "--test", glue], "use --test-split validation"),
        ([glue, "--test-split", "dev"], "no split called 'dev'"),
        ([files / "train.csv", "--test-split", "validation"], "is one file"),
        ([tmp_path / "one", "--test-split", "validation"], "apart from the training rows"),
        ([glue, "--private"], "without --push-to-hub"),
    ]:
        assert run("train", *arguments, *flags) == 1
        assert message in capsys.readouterr().err
    assert run("train", glue, "--test-split", "validation", *flags) == 0
    assert read_metrics(tmp_path / "model")["test_rows"] == 12


def test_the_test_set_is_also_scored_without_its_copies(files, tmp_path, capsys):
    own, copied = read_csv(files / "test.csv")[:20], read_csv(files / "train.csv")[:10]
    rows = [*([row["text"], row["label"]] for row in own), *([row["text"] + " !", "unseen"] for row in copied)]
    write_csv(tmp_path / "test.csv", ["text", "label"], rows)
    assert run(*training(files, tmp_path / "model", "--method", "plain", "--test", tmp_path / "test.csv")) == 0
    metrics = json.loads((tmp_path / "model/metrics.json").read_text())
    assert (metrics["test_copied_rows"], metrics["test_without_copies_rows"]) == (10, 20)
    assert metrics["test_without_copies_accuracy"] == pytest.approx(1.5 * metrics["test_accuracy"])
    assert metrics["test_accuracy"] > 0 and "Without the 10 test rows" in capsys.readouterr().out


def test_a_run_of_an_earlier_release_resumes_with_its_own_split(files, tmp_path, monkeypatch):
    rows = [[row["text"] + end, row["label"]] for row in read_csv(files / "train.csv")[:300] for end in ("", " !")]
    write_csv(tmp_path / "train.csv", ["text", "label"], rows)
    held_out = []

    def interrupted(trainer, metric, folder):
        held_out.append(len(trainer.eval_dataset or ()))
        folder.begin()
        raise KeyboardInterrupt

    monkeypatch.setattr("hf_lld.classification.training._train", interrupted)
    command = ["train", tmp_path / "train.csv", "--model", files / "base", "--output-dir", tmp_path / "run", "--resume"]
    command += ["--encoder", "none"]
    assert run(*command) == run(*command) == 130
    record = json.loads((tmp_path / "run/checkpoints/run.json").read_text())
    del record["splits_by_near_copies"]
    (tmp_path / "run/checkpoints/run.json").write_text(json.dumps(record))
    assert run(*command) == run(*command) == 130
    assert held_out[:2] == [0, 0] and held_out[2] == held_out[3] > 50


def test_rows_that_have_only_a_second_opinion_are_trained_on(files, tmp_path):
    texts, truth = topic_texts(300, classes=3)
    rows = [
        (text, NAMES[label] * (row < 30), NAMES[label])
        for row, (text, label) in enumerate(zip(texts, truth, strict=True))
    ]
    write_csv(tmp_path / "train.csv", ["text", "label", "llm"], rows)
    arguments = ["train", tmp_path / "train.csv", *training(files, tmp_path / "out", "--second-opinion", "llm")[2:]]
    assert run(*arguments, "--method", "plain") == 1
    assert run(*arguments) == 0
    metrics = json.loads((tmp_path / "out" / "metrics.json").read_text())
    assert metrics["train_rows"] == 300 and metrics["test_accuracy"] > 0.8


@pytest.mark.parametrize(("has_bfloat16", "trained_in"), [(True, "bf16"), (False, "no")])
def test_saved_weights_are_float32_in_either_precision(files, tmp_path, monkeypatch, has_bfloat16, trained_in):
    monkeypatch.setattr("hf_lld.classification.training.uses_bf16", lambda _: has_bfloat16)
    assert run(*training(files, tmp_path / "model")) == 0
    metrics = read_metrics(tmp_path / "model")
    assert metrics["settings"]["mixed_precision"] == trained_in
    assert metrics["test_accuracy"] > 0.7
    assert {weight.dtype for weight in load_file(tmp_path / "model/model.safetensors").values()} == {torch.float32}
    assert pipeline("text-classification", str(tmp_path / "model")).model.dtype == torch.float32


def test_a_launchers_precision_outranks_the_switch(files, tmp_path, monkeypatch, full_precision):
    monkeypatch.setenv("ACCELERATE_MIXED_PRECISION", "bf16")
    assert run(*training(files, tmp_path / "model", "--epochs", 1)) == 0
    assert read_metrics(tmp_path / "model")["settings"]["mixed_precision"] == "bf16"

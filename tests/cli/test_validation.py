"""`train --validation`, and texts that are longer than a model reads."""

import json

import pytest
from transformers import TrainingArguments

from hf_lld.classification.fine_tuning import _split_batches
from hf_lld.trainers.kinds.tokenizing import count_cut_rows
from tests.cli.commands import read_csv, run, write_csv
from tests.tiny import tiny_bert, tiny_tokenizer, topic_texts
from tests.trainers.test_evidence import HELD_TEXTS, HELD_TRUTH, LABELS, TEXTS, TRUTH


@pytest.fixture
def train(files, tmp_path):
    write_csv(tmp_path / "train.csv", ["text", "label", "llm"], zip(TEXTS, LABELS, TRUTH, strict=True))
    write_csv(tmp_path / "right.csv", ["text", "label"], zip(HELD_TEXTS, HELD_TRUTH, strict=True))
    flags = ["--model", files / "base", "--learning-rate", 0.02, "--encoder", "none", "--second-opinion", "llm"]
    return lambda *more: run("train", tmp_path / "train.csv", "--output-dir", tmp_path / "model", *flags, *more)


def read_json(path):
    return json.loads(path.read_text())


def test_validation_rows_confirm_a_pattern_for_the_model_and_not_for_the_report(train, tmp_path):
    assert train("--validation", tmp_path / "right.csv") == 0
    metrics = read_json(tmp_path / "model" / "metrics.json")
    assert (metrics["train_rows"], metrics["validation_rows"]) == (400, 300)
    assert metrics["train_pattern"]["settled_by"] == "validation" and metrics["validation_accuracy"] > 0.9
    assert "The validation rows confirmed the pattern" in (tmp_path / "model" / "README.md").read_text()
    summary = read_json(tmp_path / "model" / "summary.json")
    assert (summary["pattern"]["status"], summary["flagged_rows"]) == ("unchecked", 0)


def test_test_rows_never_choose(train, tmp_path):
    assert train("--test", tmp_path / "right.csv") == 0
    metrics = read_json(tmp_path / "model" / "metrics.json")
    assert (metrics["train_pattern"]["status"], metrics["corrected_train_rows"]) == ("unchecked", 0)


def test_validation_rows_that_cannot_serve_are_refused(train, tmp_path, capsys):
    write_csv(tmp_path / "other.csv", ["text", "label"], [("w1", 0), ("w2", 1), ("w3", 7)])
    right = tmp_path / "right.csv"
    refusals = {
        "'7', which no training row has": [tmp_path / "other.csv"],
        "has the same texts as the training data": [tmp_path / "train.csv"],
        "have the same rows": [right, "--test", right],
        "Give one": [right, "--validation-share", 0.2],
    }
    for message, flags in refusals.items():
        assert train("--validation", *flags) == 1 and message in capsys.readouterr().err
    assert not (tmp_path / "model").exists()


def test_words_are_read_up_to_the_models_limit_and_longer_rows_are_counted(tmp_path, caplog):
    model = tiny_bert()
    model.config.max_position_embeddings = 302
    tokenizer = tiny_tokenizer()
    tokenizer.model_max_length = 300
    type(model)(model.config).save_pretrained(tmp_path / "base")
    tokenizer.save_pretrained(tmp_path / "base")
    texts, labels = topic_texts(120)
    texts = ["w59 " * (400 if row < 3 else 270) + text for row, text in enumerate(texts)]
    write_csv(tmp_path / "long.csv", ["text", "label"], zip(texts, labels, strict=True))
    flags = ["--model", tmp_path / "base", "--method", "plain", "--learning-rate", 0.02, "--epochs", 12]
    assert run("train", tmp_path / "long.csv", "--output-dir", tmp_path / "model", *flags) == 0
    assert read_json(tmp_path / "model" / "metrics.json")["settings"]["batch_size"] == 16
    assert run("predict", tmp_path / "model", tmp_path / "long.csv", "--output", tmp_path / "out.csv") == 0
    assert sum(line["label"] == line["predicted_label"] for line in read_csv(tmp_path / "out.csv")) > 100
    assert caplog.text.count("reads 300 tokens of a text, and so misses the end of 3 of 120 rows") == 2


def test_a_row_that_just_fits_is_not_counted_as_cut():
    assert count_cut_rows(tiny_tokenizer(), ["w1 " * 30, "w1 " * 31, "w1"]) == 1
    assert count_cut_rows(tiny_tokenizer(), ["w1 " * 15] * 2, ["w2 " * 14, "w2 " * 15]) == 1


@pytest.mark.parametrize(("longest", "parts"), [(40, 1), (256, 1), (300, 2), (400, 4), (512, 4), (8192, 32)])
def test_a_batch_of_long_rows_is_accumulated_in_parts(tmp_path, longest, parts):
    config = TrainingArguments(tmp_path, per_device_train_batch_size=32, use_cpu=True)
    _split_batches(config, longest)
    assert (config.gradient_accumulation_steps, config.train_batch_size) == (parts, 32 // parts)

"""`train` reports the audit of all rows, and trains on that of the training rows."""

import json

import numpy as np

from hf_lld import audit_labels
from hf_lld.audit.api import audit_again
from hf_lld.classification.run_metrics import compare_audits
from hf_lld.trainers.consensus_trainer import ConsensusTrainer
from tests.cli.commands import run, write_csv
from tests.tiny import flipped, topic_texts


def test_metrics_and_the_card_count_the_labels_that_training_corrected(tmp_path, monkeypatch):
    texts, truth = topic_texts(200)
    write_csv(tmp_path / "in.csv", ["text", "label"], zip(texts, flipped(truth, 0.2), strict=True))
    audits, train = [], ConsensusTrainer.train
    monkeypatch.setattr(
        ConsensusTrainer, "train", lambda self, **rest: (train(self, **rest), audits.append(self.audit))
    )
    flags = ["--model", "textcnn", "--encoder", "none", "--epochs", 0.1, "--validation-share", 0.3]
    assert run("train", tmp_path / "in.csv", "--output-dir", tmp_path / "out", *flags) == 0
    metrics = json.loads((tmp_path / "out/metrics.json").read_bytes())
    corrected = np.sum(audits[0].probabilities.argmax(axis=1) != audits[0].given)
    assert 0 < metrics["corrected_train_rows"] == corrected < metrics["flagged_rows"]
    assert f"Training corrected the labels of {corrected} rows" in (tmp_path / "out/README.md").read_text(
        encoding="utf-8"
    )


def test_the_user_is_told_only_if_the_two_differ(caplog):
    texts, truth = topic_texts(200)
    reported = audit_labels(texts, flipped(truth, 0.2), encoder=None)
    same = compare_audits(reported, audit_again(reported, np.arange(200)), np.arange(200))
    assert same["rows_unlike_report"] == 0 and "differs from the report" not in caplog.text
    # So few rows show nothing.
    few = np.arange(199, 183, -1)
    other = compare_audits(reported, audit_again(reported, few), few)
    assert (other["corrected_train_rows"], other["rows_unlike_report"]) == (0, reported.flagged[few].sum())
    assert "differs from the report" in caplog.text

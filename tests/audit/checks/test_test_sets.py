"""Auditing a test set beside its training rows, and the gate for a nightly job."""

import json

import numpy as np
import pandas as pd
import pytest
from datasets import ClassLabel, Dataset, DatasetDict

from hf_lld import InputError, audit_labels
from tests.cli.commands import read_csv, run
from tests.tiny import flipped, topic_texts

NAMES = np.array(["a", "b", "c"])
TEXTS, TRUTH = topic_texts(330, classes=3)
TRAIN = pd.DataFrame({"text": TEXTS[:300], "label": NAMES[flipped(TRUTH[:300], 0.1)]})
# Row 0 has no label, row 1 a wrong one, and the last two copy training rows.
TEST = pd.DataFrame(
    {
        "text": [*TEXTS[300:], TEXTS[4], f"={TEXTS[9]}!"],
        "label": ["", NAMES[TRUTH[301] - 1], *NAMES[[*TRUTH[302:], TRUTH[4], TRUTH[9]]]],
    }
)


def copies(issues):
    return {int(row): int(first) for row, first in zip(issues["row"], issues["train_row"], strict=True) if first}


def test_the_command_lists_copies_and_ranks_labels_and_changes_nothing_else(tmp_path, capsys):
    TRAIN.to_csv(tmp_path / "train.csv", index=False)
    TEST.to_csv(tmp_path / "test.csv", index=False)
    command = ["audit", tmp_path / "train.csv", "--encoder", "none", "--output-dir"]
    assert run(*command, tmp_path / "alone") == run(*command, tmp_path / "both", "--test", tmp_path / "test.csv") == 0
    issues = pd.DataFrame(read_csv(tmp_path / "both/test/issues.csv"))
    assert copies(issues) == {30: 4, 31: 9} and issues["row"][0] == "1" and len(issues) == 32
    assert set(issues["flagged"]) == {"false"} and issues["alternative"][0] == NAMES[TRUTH[301]]
    assert f"'={TEXTS[9]}!" in set(issues["text"])
    assert read_csv(tmp_path / "both/issues.csv") == read_csv(tmp_path / "alone/issues.csv")
    assert json.loads((tmp_path / "both/summary.json").read_text())["test"]["copied_rows"] == 2
    lines = capsys.readouterr().out.splitlines()
    assert lines[0].startswith("Auditing") and lines[-2].startswith("In 2 of 32 test") and lines[-1].startswith("Next")


def test_every_form_of_a_test_set_gives_the_same():
    splits = DatasetDict({"train": Dataset.from_pandas(TRAIN), "test": Dataset.from_pandas(TEST)})
    tests = [
        audit_labels(TRAIN, test=TEST, encoder=None).test_issues(),
        audit_labels(splits, "label", encoder=None).test_issues(),
        audit_labels(TRAIN.text, TRAIN.label, test=(TEST.text, TEST.label), encoder=None).test_issues(),
    ]
    assert tests[0] == tests[1] == tests[2] and copies(tests[0]) == {30: 4, 31: 9}
    with pytest.raises(InputError, match="test must be"):
        audit_labels(TRAIN, test=list(TEST.text), encoder=None)


def test_a_split_with_hidden_labels_is_left_out_with_a_notice(caplog):
    splits = {"train": (TEXTS[:300], TRUTH[:300]), "test": (TEXTS[300:], [-1] * 30)}
    splits = DatasetDict({name: Dataset.from_dict({"text": own, "label": ids}) for name, (own, ids) in splits.items()})
    assert audit_labels(splits.cast_column("label", ClassLabel(names=list(NAMES))), encoder=None).test is None
    assert "'test' cannot be audited" in caplog.text


@pytest.mark.parametrize("labels", [["a"], ["a", "a", "a"], ["a", "new", "b"]])
def test_a_test_set_may_be_tiny_and_have_other_classes(labels):
    test = audit_labels(TRAIN, test=(TEXTS[: len(labels)], labels), encoder=None).test
    assert list(test.labels) == labels and test.train_rows.tolist() == list(range(len(labels)))


def test_tags_and_entities_get_the_training_rows_help():
    words = [text.split() for text in TEXTS]
    tags = [[f"has {word}" for word in ("w1", "w11", "w21") if word in own] for own in words]
    entities = [["B-X" if word in ("w1", "w11", "w21") else "O" for word in own] for own in words]
    wrong = next(row for row in range(300, 330) if tags[row])
    tags[wrong], entities[wrong] = [], ["O"] * len(words[wrong])
    for texts, labels in ((TEXTS, tags), (words, entities)):
        test = audit_labels(texts[:300], labels[:300], test=(texts[299:], labels[299:]), encoder=None).test
        assert test.scores.argmax() == wrong - 299 and test.train_rows[0] == 299


def test_an_audit_can_be_saved_over_an_earlier_one(tmp_path):
    audit = audit_labels(TEXTS[:200], TRUTH[:200], test=(TEXTS[200:], TRUTH[200:]), encoder=None)
    audit.save(tmp_path)
    audit.save(tmp_path)
    assert len(read_csv(tmp_path / "test" / "issues.csv")) == len(TEXTS) - 200
    audit_labels(TEXTS, TRUTH, encoder=None).save(tmp_path)
    assert not (tmp_path / "test" / "issues.csv").exists()

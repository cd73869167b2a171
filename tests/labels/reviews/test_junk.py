"""Rows that a reviewer drops, and reviews from a table in Python."""

import json

import numpy as np
import pandas as pd
import pytest
from datasets import Dataset

from hf_lld import audit_labels
from hf_lld.errors import InputError
from hf_lld.labels.annotations import Picked
from tests.cli.commands import read_csv, run, write_csv
from tests.labels.exports import INPUTS, LABELS, TEXTS
from tests.labels.kinds.test_spans import read

PLAIN = INPUTS / "plain.csv"


def dropped(data):
    return np.flatnonzero(data.dropped).tolist()


def test_marks_are_read_as_people_type_them():
    marks = ["x", " Yes", "TRUE", 1, True, "✓", "", None, "no", 0, False]
    data = read(PLAIN, pd.DataFrame({"row": range(len(marks)), "Drop": marks, "reviewed_label": "bad"}))
    assert (dropped(data), data.reviews.item.tolist()) == ([0, 1, 2, 3, 4, 5], [6, 7, 8, 9, 10])
    assert data.select(np.array([7, 2])).dropped.tolist() == [False, True]
    with pytest.raises(InputError, match="'maybe' under 'drop'"):
        read(PLAIN, pd.DataFrame({"row": [1], "drop": ["maybe"]}))
    with pytest.raises(InputError, match="drop every labelled row"):
        read(PLAIN, pd.DataFrame({"row": range(len(TEXTS)), "drop": "x"}))


@pytest.mark.parametrize("source", [PLAIN, INPUTS / "ner_doccano.jsonl", INPUTS / "tags_cats.jsonl"])
def test_junk_in_the_queue_is_left_out_and_counted(source, tmp_path, capsys):
    assert run("audit", source, "--output-dir", tmp_path / "first", "--encoder", "none") == 0
    queue = read_csv(tmp_path / "first/queue.csv")
    assert {line["drop"] for line in queue} == {""}
    queue[2]["drop"] = "x"
    write_csv(tmp_path / "queue.csv", queue[0], [line.values() for line in queue])
    flags, data = ["--encoder", "none", "--reviewed", tmp_path / "queue.csv"], read(source, tmp_path / "queue.csv")
    assert (dropped(data), data.drops.position.tolist()) == ([row := int(queue[2]["row"])], [3])
    assert run("clean", source, "--output", tmp_path / "clean.csv", *flags) == 0
    assert [line["text"] for line in read_csv(tmp_path / "clean.csv")] == data.texts[:row] + data.texts[row + 1 :]
    assert "1 row left out as junk" in capsys.readouterr().out
    assert run("audit", source, "--output-dir", tmp_path / "second", *flags) == 0
    assert json.loads((tmp_path / "second/summary.json").read_text())["dropped_rows"] == 1


def test_tables_are_reviews_and_the_later_wins():
    frame = pd.DataFrame({"text": TEXTS, "label": LABELS})
    export = {"row": [0, 1, 2], "label": ["", "", "bad"], "picked": ["random"] * 3, "drop": ["yes", "yes", ""]}
    audit = audit_labels(frame, encoder=None, reviewed=[Dataset.from_dict(export), frame.iloc[[1]]])
    assert (dropped(audit.data), audit.data.drops.picked.tolist()) == ([0], [Picked.RANDOM])
    assert audit.data.reviews.item.tolist() == [1, 2]
    assert audit.apply(frame).index.tolist() == list(range(1, len(frame)))
    numbers = audit_labels(TEXTS, [0, 1] * 20, encoder=None, reviewed=pd.DataFrame({"row": [3], "label": [0]}))
    assert numbers.reviewed[3] == 0


def test_the_datas_own_column_drops_nothing(tmp_path):
    frame = pd.DataFrame({"text": TEXTS, "label": LABELS, "drop": ["yes", "8 mm"] * 20})
    frame.to_csv(source := tmp_path / "a.csv", index=False)
    assert dropped(read(source, frame.iloc[:4])) == []
    issues = pd.DataFrame(audit_labels(frame, encoder=None).issues()).assign(reviewed_label="good")
    earlier = issues.rename(columns={"input_drop": "drop"}).drop(columns="alternative", errors="ignore")
    assert dropped(read(source, earlier)) == dropped(read(PLAIN, earlier)) == []
    for marked in (issues, issues.drop(columns="reviewed_label")):
        assert dropped(read(source, marked.assign(drop=issues["row"] == 5))) == [5]

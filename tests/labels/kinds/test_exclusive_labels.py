"""One-hot lists are classes, rules' votes are answers, and coarse and fine classes are no annotators."""

import json

import numpy as np
import pandas as pd
import pytest
from datasets import Dataset
from hypothesis import given, settings
from hypothesis import strategies as st

from hf_lld import InputError, audit_labels
from hf_lld.labels.options import ReadingOptions
from hf_lld.labels.reading.from_python import labelled_texts
from tests.cli.commands import run
from tests.cli.test_clean_again import clean
from tests.labels.exports import INPUTS
from tests.labels.kinds.test_spans import read, records
from tests.plain_mistakes import IS_GOOD, LABELS, NOISY, ROWS, SAID_GOOD, TEXTS

FORMS = {
    "ints": lambda row: row.astype(int).tolist(),
    "floats": lambda row: row.tolist(),
    "booleans": lambda row: row.astype(bool).tolist(),
    "NumPy's text": lambda row: str(row.astype(int)),
    "JSON": lambda row: json.dumps(row.astype(int).tolist()),
}


def one_hot(ids, form="ints", width=3):
    return list(map(FORMS[form], np.eye(width)[np.asarray(ids, dtype=int)]))


def test_one_hot_lists_are_cleaned_as_their_ids_are(tmp_path):
    lists = records(clean(INPUTS / "one_hot.jsonl", tmp_path / "lists.jsonl"))
    ids = records(clean(INPUTS / "one_hot_as_ids.jsonl", tmp_path / "ids.jsonl"))
    for record in ids:
        record["label"], record["original_label"] = one_hot([record["label"], record["original_label"]], width=4)
    assert lists == ids
    assert "corrected" in {record["label_source"] for record in lists}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("classes", [None, ["worse", "better", "odd"]])
def test_each_form_is_written_back_and_a_review_may_use_a_name_or_a_list(form, classes):
    table = pd.DataFrame({"text": TEXTS, "label": one_hot(SAID_GOOD, form)})
    reviewed = {0: classes[2] if classes else 2, 1: [1, 0, 0]}
    after = audit_labels(table, encoder=None, classes=classes, reviewed=reviewed).apply(table)
    assert list(map(repr, after["label"])) == list(map(repr, one_hot([2, 0, *IS_GOOD[2:]], form)))


def test_a_matrix_and_a_dataset_are_classes_too():
    audit = audit_labels(TEXTS, np.eye(2)[SAID_GOOD.astype(int)], encoder=None)
    assert (audit.classes, audit.suggested_labels) == (["0", "1"], one_hot(IS_GOOD, "floats", 2))
    rows = Dataset.from_dict({"text": TEXTS, "label": one_hot(SAID_GOOD)})
    assert audit_labels(rows, encoder=None).apply(rows)["label"][:] == one_hot(IS_GOOD)


def test_a_column_for_each_class_is_one_hot_too():
    table = pd.get_dummies(NOISY, dtype=int).assign(text=TEXTS)
    audit = audit_labels(table, label_column=["bad", "good"], encoder=None)
    assert audit.data.given_names == NOISY
    assert audit.apply(table)[["bad", "good"]].equals(pd.get_dummies(LABELS, dtype=int))


@pytest.mark.parametrize(
    ("odd", "options", "first"),
    [
        ([[0, 0, 0]], {}, None),
        ([[0, 0, 0]] * 50, {}, []),
        ([[1, 1, 0]], {}, ["0", "1"]),
        ([[1, 0, 0]], {"label_separator": ","}, ["0"]),
    ],
)
def test_two_ones_or_many_empty_rows_or_a_separator_make_them_tags(odd, options, first):
    data = labelled_texts(TEXTS, [*odd, *one_hot(SAID_GOOD)[len(odd) :]], ReadingOptions(**options))
    assert data.given_names[0] == first


def test_a_class_without_a_place_is_refused_before_the_audit(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("hf_lld.audit.api.run_audit", pytest.fail)
    (tmp_path / "reviewed.csv").write_text("row,label\n0,7\n")
    flags = ["--output", tmp_path / "out.jsonl", "--reviewed", tmp_path / "reviewed.csv"]
    assert run("clean", INPUTS / "one_hot.jsonl", *flags) == 1
    assert "no place for the reviewed class '7'" in capsys.readouterr().err


def test_rules_votes_are_annotators_answers(tmp_path):
    votes = [record["weak_labels"] for record in records(INPUTS / "snorkel_lists.jsonl")]
    data = read(INPUTS / "snorkel_lists.jsonl")
    assert (data.classes, sorted(data.crowd.names)) == (["0", "1"], [f"weak_labels.{at}" for at in range(4)])
    assert data.given_names[:3] == ["1", "0", None]
    after = records(clean(INPUTS / "snorkel_lists.jsonl", tmp_path / "out.jsonl"))
    assert [record["weak_labels"] for record in after] == votes
    assert [record["label"] for record in after[:3]] == [1, 0, None]


@settings(max_examples=15)
@given(st.integers(0, 10_000), st.integers(2, 6), st.integers(2, 4), st.sampled_from([-1, None]))
def test_any_matrix_of_votes_keeps_each_vote(seed, rules, classes, gap):
    votes = np.random.default_rng(seed).integers(-1, classes, size=(ROWS, rules))
    labels = [[gap if vote < 0 else vote for vote in row] for row in votes.tolist()]
    data = labelled_texts(TEXTS, labels, ReadingOptions())
    found = np.full_like(votes, -1)
    rule_of = np.array([int(name.removeprefix("labels.")) for name in data.crowd.names])
    found[data.annotations.item, rule_of[data.annotations.annotator]] = data.annotations.label
    assert (found == votes).all()


def test_minus_one_is_a_vote_once_it_is_called_a_class():
    data = labelled_texts(TEXTS[:2], [[-1, 1, -1], [0, None, 0]], ReadingOptions(minus_one_is_label=True))
    assert data.given_names == ["-1", "0"]


def test_tags_that_are_padded_stay_tags():
    data = labelled_texts(TEXTS[:4], [[3, 7, -1], [3, -1, -1], [2, 3, 7], [7, 2, -1]], ReadingOptions())
    assert data.given_names == [["3", "7"], ["3"], ["2", "3", "7"], ["2", "7"]]


@pytest.mark.parametrize("flag", ["label_column", "annotator_column"])
def test_coarse_and_fine_classes_are_refused_and_either_can_be_chosen(flag):
    with pytest.raises(InputError, match=r"'column_3' determines 'column_2'.* not two annotators"):
        read(INPUTS / "coarse_and_fine.tsv", **{flag: ["column_2", "column_3"]})
    assert read(INPUTS / "coarse_and_fine.tsv", label_column="column_2").classes == ["COMPLAINT", "OTHER"]


def test_numbered_levels_are_refused_despite_a_few_errors():
    fine = np.arange(ROWS) % 6
    coarse = np.where(np.arange(ROWS) < 3, 1, fine // 3)
    with pytest.raises(InputError, match="'fine' determines 'coarse'"):
        audit_labels(TEXTS, pd.DataFrame({"coarse": coarse, "fine": fine}), encoder=None)


@pytest.mark.parametrize("second", [LABELS, ["odd", *LABELS[1:]], [*["odd"] * 40, *LABELS[40:]]])
def test_annotators_who_agree_or_have_a_class_of_their_own_are_annotators(second):
    data = labelled_texts(TEXTS, pd.DataFrame({"ann": LABELS, "bo": second}), ReadingOptions())
    assert data.crowd.names == ["ann", "bo"]

"""The label -1 is a class in some files, and marks the unlabelled rows in others."""

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hf_lld import InputError, audit_labels
from hf_lld.cli.main import build_parser
from hf_lld.cli.options import reading_options
from hf_lld.labels.classes import class_names
from hf_lld.labels.options import ReadingOptions
from tests.cli.commands import run
from tests.tiny import topic_texts


def three_classes():
    texts, topics = topic_texts(90, classes=3)
    return pd.DataFrame({"text": texts, "label": topics}).replace({"label": {2: -1}})


def two_classes_with_gaps():
    texts, topics = topic_texts(120)
    return pd.DataFrame({"text": texts, "label": [-1] * 30 + list(topics[30:]), "truth": topics})


def clean(table, folder, *flags):
    table.to_csv(folder / "in.csv", index=False)
    return run("clean", folder / "in.csv", "--output", folder / "out.csv", "--encoder", "none", *flags)


def test_filling_is_refused_with_both_ways_out(tmp_path, capsys):
    assert clean(three_classes(), tmp_path, "--fill") == 1
    error = capsys.readouterr().err.splitlines()[-1]
    assert "--minus-one-is-label" in error and "--no-minus-one-is-label" in error
    assert not (tmp_path / "out.csv").exists()


@pytest.mark.parametrize("flags", [[], ["--fill", "--minus-one-is-label"], ["--fill", "--classes=-1,0,1"]])
def test_the_class_is_kept(tmp_path, flags):
    assert clean(three_classes(), tmp_path, *flags) == 0
    assert pd.read_csv(tmp_path / "out.csv").label.tolist() == three_classes().label.tolist()


@pytest.mark.parametrize("flag", ["--no-minus-one-is-label", "--classes=0,1"])
def test_gaps_are_filled_once_the_user_has_said_so(tmp_path, flag):
    table = two_classes_with_gaps()
    assert clean(table, tmp_path, "--fill", flag) == 0
    assert pd.read_csv(tmp_path / "out.csv").label.tolist() == table.truth.tolist()


def test_in_python_only_filling_is_refused():
    table = two_classes_with_gaps()
    audit = audit_labels(table.text, table.label, encoder=None)
    assert audit.classes == ["0", "1"]
    assert audit.apply(table).label.tolist() == table.label.tolist()
    with pytest.raises(InputError, match="minus_one_is_label=True or False"):
        audit.apply(table, fill=True)
    told = audit_labels(table.text, table.label, encoder=None, minus_one_is_label=False)
    assert told.apply(table, fill=True).label.tolist() == table.truth.tolist()


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        (["-1", "good", "bad"], None),
        (["-1", "0", "1", "2"], None),
        (["-1", "1"], "-1"),
        (["-1", "-2", "0", "1", "2"], "-1"),
    ],
)
def test_other_labels_leave_no_doubt(labels, expected):
    assert class_names(labels, ReadingOptions(fill=True)) == [expected, *labels[1:]]


@given(st.lists(st.sampled_from(["-1", "-1.0", " 0", "1.0", "", "NA", "-100"])))
def test_the_refusal_depends_on_no_count_spelling_or_gap(more):
    with pytest.raises(InputError, match="-1, 0 and 1"):
        class_names([*more, "-1", "0", "1"], ReadingOptions(fill=True))


@pytest.mark.parametrize("setting", [None, True, False])
def test_suggested_commands_repeat_the_setting(setting):
    options = ReadingOptions(minus_one_is_label=setting)
    arguments = build_parser().parse_args(["audit", "in.csv", "--output-dir", "out", *options.flags()])
    assert reading_options(arguments).minus_one_is_label is setting

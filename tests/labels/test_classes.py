import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hf_lld.errors import InputError
from hf_lld.labels.classes import MAX_CLASSES, class_order, clean_labels, label_ids, require_classes, unknown_labels


@pytest.mark.parametrize(
    ("values", "expected", "notice"),
    [
        (["01", "1", "1.10", "1.1"], ["01", "1", "1.10", "1.1"], None),
        (["NA", "EU", "None"], ["NA", "EU", "None"], None),
        (np.array([True, False]), ["true", "false"], None),
        (["Pos", " pos ", "pos", "pos", "ｐｏｓ"], ["pos"] * 5, "Merged"),
        (["é", "e\u0301"], ["é", "é"], "Merged"),
        (["1", "1.0", "０"], ["1", "1", "0"], "Merged"),
        (["a", "b", " ", None, -1, "-100"], ["a", "b", None, None, None, None], "4 unlabelled rows"),
        (np.array([0, 1, np.nan, -1]), ["0", "1", None, None], "--minus-one-is-label"),
        (pd.Series([0, None, 2], dtype="Int64"), ["0", None, "2"], "1 unlabelled row "),
        (["0", "1", "NA", "-1.0"], ["0", "1", None, None], "2 unlabelled rows"),
        (["a", "#DIV/0!"], ["a", None], "1 unlabelled row "),
        ([1, -1, None], ["1", "-1", None], "-1 is a class"),
    ],
)
def test_cleaning(values, expected, notice, caplog):
    assert clean_labels(values) == expected
    assert notice in caplog.text if notice else not caplog.text


def test_minus_one_can_be_declared_a_class():
    assert clean_labels([-1, 0, 1, -100], minus_one_is_label=True) == ["-1", "0", "1", None]


@given(st.lists(st.sampled_from(["a", "A", " a", "b", "B ", "", "-1", "1", "1.0", None])))
def test_cleaning_ignores_row_order_and_is_final(values):
    cleaned = clean_labels(values)
    assert clean_labels(values[::-1]) == cleaned[::-1]
    assert clean_labels(cleaned) == cleaned


def test_order_of_names():
    assert class_order(["10", "2", None, "-1", "02"]) == ["-1", "02", "2", "10"]
    assert class_order(["b", "C", "10", "a"]) == ["10", "a", "b", "C"]


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ([None], "No row has a label"),
        (["a", "a", None], "only one class, 'a'"),
        ([f"id{row}" for row in range(50)], "label of its own"),
        ([str(row / 7) for row in range(50)], "regression"),
        ([str(row) for row in range(MAX_CLASSES + 1)] * 2, "limit is 5,000"),
    ],
)
def test_what_is_not_a_class_column(labels, message):
    with pytest.raises(InputError, match=message):
        require_classes(labels)


def test_ids_and_unknown_labels():
    labels, names = ["POS ", None, "other", "1.0", "01"], ["1", "pos"]
    assert label_ids(labels, names).tolist() == [1, -1, -1, 0, -1]
    assert unknown_labels(labels, names) == ["01", "other"]

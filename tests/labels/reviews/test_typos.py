"""A typo in a reviewed label does not become a class."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hf_lld.errors import InputError
from hf_lld.labels.options import ReadingOptions
from hf_lld.labels.reading.from_python import labelled_texts
from hf_lld.labels.reviews.files import with_reviews
from tests.cli.commands import write_csv
from tests.labels.kinds.test_spans import read

CLASSES = ["billing", "spam", "relevant", "level 1"]


def reviewed(label, labels=CLASSES, texts=("a", "b", "c", "d"), **options):
    return with_reviews(labelled_texts(texts, labels, ReadingOptions(**options)), {0: label})


@pytest.mark.parametrize(
    ("label", "meant"),
    [
        ("biling", "billing"),
        ("Bilng", "billing"),
        ("bill", "billing"),
        ("spma", "spam"),
        ("spam*", "spam"),
        ("level1", "level 1"),
    ],
)
def test_a_label_that_is_nearly_a_class_is_refused(label, meant):
    with pytest.raises(InputError, match=re.escape(f"{label!r}, which is not a class, but is close to {meant!r}")):
        reviewed(label)


@given(st.sampled_from(CLASSES[:3]), st.integers(0, 3), st.sampled_from(["", "x", "xy"]))
def test_any_letter_that_is_lost_or_wrong_is_seen(name, at, letters):
    label = name[:at] + letters[:1] + name[at + (len(letters) < 2) :]
    with pytest.raises(InputError, match=f"close to {name!r}"):
        reviewed(label)


@pytest.mark.parametrize("label", ["delivery", "ham", "irrelevant", "level 2", "not spam"])
def test_another_name_is_a_new_class(label):
    assert label in reviewed(label).classes


def test_the_advice_lets_a_near_name_in():
    assert "scam" in reviewed("scam", classes=[*CLASSES, "scam"]).classes


def test_tags_and_types_of_entity_are_checked_too():
    with pytest.raises(InputError, match="close to 'billing'"):
        reviewed(["biling"], [CLASSES[:2], [], [], []])
    sentences = {"texts": [["Bo", "ran"]] * 2, "labels": [["B-PER", "O"]] * 2}
    with pytest.raises(InputError, match="'PRE', which is not a class, but is close to 'PER'"):
        reviewed(["B-PRE", "O"], **sentences)
    assert "B-PRE" in reviewed(["B-PRE", "O"], **sentences, classes=["PER", "PRE"]).classes


def test_a_reviewed_file_whose_encoding_cannot_be_told_takes_the_datas(tmp_path):
    write_csv(tmp_path / "data.csv", ["text", "label"], [("a", "x"), ("b", "y")])
    (tmp_path / "reviewed.csv").write_bytes("row,label\n0,ğş\n".encode("cp1254"))
    assert read(tmp_path / "data.csv", tmp_path / "reviewed.csv", encoding="cp1254").classes == ["x", "y", "ğş"]

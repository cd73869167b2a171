import numpy as np
import pytest
from datasets import ClassLabel, Dataset, DatasetDict
from hypothesis import given
from hypothesis import strategies as st

from hf_lld.errors import InputError
from hf_lld.labels.noise import add_label_noise, flip_labels, symmetric_transition


@pytest.mark.parametrize(
    ("transition", "expected"),
    [
        (symmetric_transition(0.4, 3), [[0.6, 0.2, 0.2], [0.2, 0.6, 0.2], [0.2, 0.2, 0.6]]),
        ([[0.7, 0, 0.3], [0, 1, 0], [0.1, 0.9, 0]],) * 2,
    ],
)
def test_flips_follow_the_matrix(transition, expected):
    noisy = flip_labels(np.repeat([0, 1, 2], 20_000), transition).reshape(3, -1)
    shares = np.array([np.bincount(row, minlength=3) / len(row) for row in noisy])
    np.testing.assert_allclose(shares, expected, atol=0.012)
    assert (shares[np.array(expected) == 0] == 0).all()


@given(st.lists(st.integers(-1, 3), min_size=1), st.floats(0, 1), st.integers(0, 1000))
def test_more_noise_only_adds_flips(labels, rate, seed):
    clean = np.array(labels)
    none, some, every = (flip_labels(clean, symmetric_transition(p, 4), seed=seed) for p in (0, rate, 1))
    assert (none == clean).all()
    assert ((every != clean) == (clean >= 0)).all()
    assert ((some == clean) | (some == every)).all()


def test_only_training_and_validation_change():
    split = Dataset.from_dict({"label": [0, 1] * 100, "text": ["a"] * 200})
    split = split.cast_column("label", ClassLabel(names=["a", "b", "unused"]))
    clean = DatasetDict(train=split, validation=split, test=split)
    noisy = add_label_noise(clean, 0.5, seed=1)
    assert noisy["test"]["label"][:] == noisy["train"]["clean_label"][:] == split["label"][:]
    assert noisy["train"]["label"][:] != noisy["validation"]["label"][:] != split["label"][:]
    assert set(noisy["train"]["label"]) == {0, 1, 2}
    assert noisy["train"].features == {**split.features, "clean_label": split.features["label"]}
    assert noisy["train"]["label"][:] == add_label_noise(split, 0.5, seed=1)["label"][:]
    assert noisy["train"]["label"][:] != add_label_noise(split, 0.5, seed=2)["label"][:]


@pytest.mark.parametrize(
    ("clean", "flipped"),
    [
        (["x", "y", None], ["y", "x", None]),
        ([3, 7, -1], [7, 3, -1]),
        ([1, -1], [-1, 1]),
        ([True, False], [False, True]),
    ],
)
def test_labels_keep_their_type(clean, flipped):
    assert add_label_noise(Dataset.from_dict({"y": clean}), 1, label_column="y")["y"][:] == flipped


def test_selection_format_and_first_clean_labels_survive():
    dataset = Dataset.from_dict({"label": [0, 0, 1]}).select([2, 0]).with_format("numpy")
    twice = add_label_noise(add_label_noise(dataset, 1), transition=[[1, 0], [1, 0]])[:]
    assert (twice["label"].tolist(), twice["clean_label"].tolist()) == ([0, 0], [1, 0])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"noise_rate": 30}, "between 0 and 1"),
        ({"noise_rate": float("nan")}, "between 0 and 1"),
        ({"seed": -1}, "seed"),
        ({"transition": [[0.5, 0.4], [0, 1]]}, "sum to 1"),
        ({"transition": np.eye(3)}, "has 3 rows"),
        ({"transition": np.eye(2), "noise_rate": 0.1}, "not both"),
        ({"label_column": "y"}, "no column 'y'"),
        ({"label_column": "score"}, "not a class"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(InputError, match=message):
        add_label_noise(Dataset.from_dict({"label": [0, 1], "score": [0.5, 1.5]}), **options)

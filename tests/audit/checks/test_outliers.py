"""Stray rows."""

import numpy as np
import pytest
from sklearn.neighbors import NearestNeighbors

from hf_lld import audit_labels
from hf_lld.audit.checks import outliers
from hf_lld.audit.checks.outliers import find_outliers
from tests.tiny import topic_texts


def topics(rows, seed=0):
    generator = np.random.default_rng(seed)
    return generator.standard_normal((5, 32))[np.arange(rows) % 5] + 0.4 * generator.standard_normal((rows, 32))


def test_strays_are_found_beyond_the_sample_too():
    vectors, strays = topics(5000), [3, 4095, 4096, 4999]
    vectors[strays] = np.random.default_rng(1).standard_normal((4, 32))
    scores, is_outlier = find_outliers([], vectors, np.arange(5000))
    assert sorted(np.argsort(-scores)[:4]) == strays and is_outlier[strays].all()
    assert is_outlier.mean() < 0.01


def test_the_distance_is_that_of_an_exact_search():
    vectors = topics(1200)
    expected = NearestNeighbors(n_neighbors=10, metric="cosine").fit(vectors).kneighbors()[0].mean(axis=1)
    assert outliers._distances(vectors, np.arange(1200))[0] == pytest.approx(expected, abs=1e-5)


def test_copies_of_a_stray_text_do_not_hide_it_and_words_alone_suffice():
    texts, labels = topic_texts(300)
    audit = audit_labels([*texts, *["Sent from my phone"] * 15, ""], [*labels, *[0] * 16], encoder=None)
    issues = audit.issues()
    assert {row for row, is_stray in zip(issues["row"], issues["outlier"], strict=True) if is_stray} == {
        *range(300, 316)
    }
    links = {row: first for row, first in zip(issues["row"], issues["duplicate_of"], strict=True) if row >= 300}
    assert links == {300: None, **dict.fromkeys(range(301, 315), 300), 315: None}
    assert audit.summary["outlier_rows"] == 16 and "Found 16 stray rows" in repr(audit)


@pytest.mark.parametrize("vectors", [np.zeros((80, 4)), np.ones((80, 1), dtype=int), topics(20)])
def test_too_little_to_tell_calls_nothing_stray(vectors):
    scores, is_outlier = find_outliers([], vectors, np.arange(len(vectors)))
    assert np.isfinite(scores).all() and not is_outlier.any()

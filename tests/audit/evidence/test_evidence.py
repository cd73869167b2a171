import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import Ridge

from hf_lld.audit.evidence import ridge
from hf_lld.audit.evidence.space import centred_unit_vectors
from hf_lld.audit.evidence.tfidf import TOKEN, tfidf_vectors
from hf_lld.audit.evidence.vectors import centroid_scores
from tests.tiny import topic_texts


def small_problem(seed, rows=25, classes=3):
    generator = np.random.default_rng(seed)
    vectors = centred_unit_vectors(generator.normal(size=(rows, 6)), np.arange(rows))
    targets = np.eye(classes, dtype=np.float32)[np.arange(rows) % classes]
    targets[0], targets[1] = 0, [0.5, 0.5, 0]
    return vectors, targets


@given(st.integers(0, 99), st.sampled_from([0.1, 3.0]))
def test_the_closed_form_equals_refitting_without_each_row(seed, penalty):
    vectors, targets = small_problem(seed)
    centred = targets - targets[1:].mean(axis=0)
    expected = []
    for row in range(len(vectors)):
        others = [other for other in range(1, len(vectors)) if other != row]
        expected.append(Ridge(penalty, fit_intercept=False).fit(vectors[others], centred[others]).predict(vectors)[row])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ridge, "DENSE_PENALTIES", np.array([penalty]))
        patch.setattr(ridge, "ROWS_FOR_TUNING", 10)
        patch.setattr(ridge, "CHUNK_ROWS", 7)
        np.testing.assert_allclose(ridge.dense_scores(vectors, targets), expected, atol=1e-4)


@given(st.integers(0, 99))
def test_centroids_leave_each_row_out(seed):
    vectors, targets = small_problem(seed)
    expected = []
    for row, vector in enumerate(vectors):
        sums = np.delete(targets, row, axis=0).T @ np.delete(vectors, row, axis=0)
        cosines = sums @ vector / np.linalg.norm(sums, axis=1)
        expected.append(cosines - cosines.mean())
    np.testing.assert_allclose(centroid_scores(vectors, targets), expected, atol=1e-4)


def test_conjugate_gradients_solve_the_ridge(monkeypatch):
    monkeypatch.setattr(ridge, "SOLVER_TOLERANCE", 1e-5)
    texts, labels = topic_texts(90, classes=3)
    vectors, targets = tfidf_vectors(texts), np.eye(3, dtype=np.float32)[labels]
    weights = np.zeros((vectors.shape[1], 3), dtype=np.float32)
    ridge._solve_ridge(vectors, targets, 2.0, weights)
    expected = Ridge(2.0, fit_intercept=False).fit(vectors.toarray(), targets).coef_.T
    np.testing.assert_allclose(weights, expected, atol=1e-4)


def test_the_words_cannot_predict_random_labels():
    texts, _ = topic_texts(1000)
    labels = np.random.default_rng(5).integers(2, size=1000)
    scores = ridge.sparse_scores(tfidf_vectors(texts), np.eye(2, dtype=np.float32)[labels])
    assert np.mean(scores.argmax(axis=1) == labels) == pytest.approx(0.5, abs=0.05)


def test_tokens_in_scripts_with_marks_or_without_spaces():
    assert TOKEN.findall("ọ̀rọ̀ हिन्दी, ok好的2") == ["ọ̀rọ̀", "हिन्दी", ",", "ok", "好", "的", "2"]

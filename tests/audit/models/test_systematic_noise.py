import numpy as np
import pandas as pd
import pytest
from datasets import ClassLabel, Dataset
from scipy.special import softmax
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import Ridge
from sklearn.metrics import average_precision_score

from hf_lld import InputError, audit_labels
from hf_lld.audit.evidence.ridge import BalancedRidge
from hf_lld.audit.models import systematic_noise
from hf_lld.audit.models.mixture import fit_mixture, shift_to_priors
from hf_lld.audit.options import Expectations
from hf_lld.audit.policy import GUESS
from tests.clusters import clusters, drifted, rule_labelled
from tests.tiny import flipped, topic_texts


def test_the_mixture_finds_the_noise_matrix_and_the_discriminant_of_the_true_classes():
    points, truth = clusters([1000] * 3, width=2, spread=5, seed=3)
    scores, labels = np.column_stack([points, np.zeros(3000)]), drifted(truth, 0.3)
    mixture = fit_mixture(scores, labels, np.eye(3)[labels], None)
    for _ in range(4):
        mixture = fit_mixture(scores, labels, mixture.posterior(scores, labels), None)
    np.testing.assert_allclose(mixture.noise_matrix, [[1, 0, 0], [0.3, 0.7, 0], [0.3, 0, 0.7]], atol=0.04)
    expected = LinearDiscriminantAnalysis().fit(points, truth).predict_proba(points)
    assert np.abs(mixture.pred_probs(scores) - expected).mean() < 0.01


def test_logits_are_shifted_to_the_shares():
    logits, shares = np.random.default_rng(0).normal(size=(500, 3)), np.array([0.7, 0.2, 0.1])
    np.testing.assert_allclose(
        softmax(logits + shift_to_priors(logits, shares), axis=1).mean(axis=0), shares, atol=1e-3
    )


def test_the_balanced_ridge_equals_refitting_without_each_row():
    vectors, truth = clusters([20, 10], width=4)
    targets, trust = np.eye(2)[truth], np.linspace(0.2, 1, 30)
    weights = trust * np.bincount(truth)[truth] ** -0.5
    weights /= weights.mean()
    inputs, centred = (values - np.average(values, axis=0, weights=weights) for values in (vectors, targets))
    expected = [
        Ridge(30 / 400, fit_intercept=False).fit(inputs, centred, weights * (np.arange(30) != row)).predict(inputs)[row]
        for row in range(30)
    ]
    np.testing.assert_allclose(BalancedRidge.fit(vectors, targets, trust).left_out_scores, expected, atol=1e-4)


@pytest.mark.parametrize("searched_rows", [10_000, 600])
def test_labels_that_drift_to_a_popular_class_are_found_counted_and_mended(monkeypatch, searched_rows):
    monkeypatch.setattr(systematic_noise, "MAX_ROWS", searched_rows)
    vectors, labels, truth = rule_labelled()
    audit = audit_labels(vectors, labels, errors="guess")
    assert np.mean(audit.suggested == truth) > 0.96
    assert average_precision_score(labels != truth, audit.scores) > 0.97
    assert audit.summary["estimated_noise_rate"] == pytest.approx(GUESS * np.mean(labels != truth), abs=0.02)
    low, high = audit.summary["noise_rate_range"]
    assert low < np.mean(labels != truth) < high < low + 0.2


def test_a_keyword_rule_that_the_words_give_away_is_still_mended():
    vectors, truth = clusters([500] * 3, spread=6)
    is_missed = (truth > 0) & (np.random.default_rng(0).random(1500) < 0.35)
    fillers = topic_texts(1500, seed=1)[0]
    texts = [f"{text} {'missed' if missed else 'matched'}" for text, missed in zip(fillers, is_missed, strict=True)]
    audit = audit_labels(texts, np.where(is_missed, 0, truth), embeddings=vectors, errors="guess")
    assert np.mean(audit.suggested == truth) > 0.95


@pytest.mark.parametrize("source", ["texts", "embeddings"])
def test_known_shares_mend_what_looks_like_the_task(source):
    texts, truth = topic_texts(900)
    labels = drifted(truth, 0.5)
    vectors = clusters([900])[0] + 2.2 * np.eye(32)[truth] + np.outer(labels, np.eye(32)[5])
    data = {"texts": texts, "embeddings": vectors}[source]
    audit = audit_labels(labels=labels, encoder=None, class_shares="equal", **{source: data})
    assert np.mean(audit.suggested == truth) > 0.9
    assert audit.probabilities[:, 1].mean() == pytest.approx(0.5, abs=0.01)


def test_shares_that_the_labels_already_have_change_nothing():
    vectors, truth = clusters([600, 200], spread=1.5)
    told = audit_labels(vectors, truth, class_shares={0: 0.75, 1: 0.25})
    np.testing.assert_array_equal(told.scores, audit_labels(vectors, truth).scores)


@pytest.mark.parametrize(
    "shares",
    ["a b=0.75,c=0.25", "c: 25%; a b: 75%", "a b=.75 c=.25", "3,1", [0.75, 0.25], pd.Series({"c": 10, "a b": 30})],
)
def test_shares_as_people_write_them(shares):
    assert Expectations(class_shares=shares).share_by_name(["a b", "c"]) == {"a b": 0.75, "c": 0.25}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"class_shares": "a=0.5,b=0.2"}, "add up to 0.7"),
        ({"class_shares": "a=1"}, "one for each of 'a', 'b'"),
        ({"class_shares": {"a": 0.5, "x": 0.5}}, "one for each of 'a', 'b'"),
        ({"class_shares": "a=1,b=0"}, "above 0"),
        ({"class_shares": [0.2, 0.3, 0.5]}, "Got 3 class shares"),
        ({"class_shares": "even"}, "Cannot read"),
        ({"class_shares": "equal", "errors": "random"}, "not random"),
        ({"errors": "all"}, "'any', 'random'"),
        ({"pred_probs": [[2.0, -1.0], [0.5, 0.5]]}, "Row 0 .* softmax"),
        ({"pred_probs": np.full((2, 3), 1 / 3)}, "3 columns"),
        ({"pred_probs": [[0.5, 0.5]]}, r"shape \(2, classes\)"),
    ],
)
def test_bad_expectations_are_refused_before_encoding(options, message):
    with pytest.raises(InputError, match=message):
        audit_labels(["x", "y"], ["a", "b"], encoder="no/such-model", **options)


@pytest.fixture
def scored():
    truth = np.arange(600) % 3
    logits = 4 * np.eye(3)[truth] + np.random.default_rng(0).normal(size=(600, 3))
    return softmax(logits, axis=1), flipped(truth, 0.15), truth


def test_a_users_probabilities_are_enough(scored):
    probabilities, labels, truth = scored
    audit = audit_labels(labels=labels, pred_probs=probabilities)
    assert np.mean(audit.suggested == truth) > 0.97
    assert audit.summary["estimated_noise_rate"] == pytest.approx(np.mean(labels != truth), abs=0.02)


def test_probabilities_follow_class_ids_or_their_headings(scored):
    probabilities, labels, truth = scored
    names, texts = ["z", "a", "m"], topic_texts(600, seed=5)[0][::-1]
    dataset = Dataset.from_dict({"text": texts, "label": labels}).cast_column("label", ClassLabel(names=names))
    named = np.array(names)[labels]
    for audit in (
        audit_labels(dataset, pred_probs=probabilities, encoder=None),
        audit_labels(texts, named, pred_probs=pd.DataFrame(probabilities, columns=names), encoder=None),
    ):
        assert np.mean(np.array(audit.classes)[audit.suggested] == np.array(names)[truth]) > 0.97
    with pytest.raises(InputError, match="Order them as 'a', 'm', 'z'"):
        audit_labels(labels=named, pred_probs=probabilities)


def test_a_test_set_may_lack_a_class_that_the_model_knows(scored):
    probabilities, labels, truth = scored
    rows = (labels != 1) & (truth != 1)
    audit = audit_labels(labels=labels[rows], pred_probs=probabilities[rows])
    assert np.mean(np.array(audit.suggested_labels) == truth[rows]) > 0.97

"""An audit takes more reviews without starting again, and the order in which they come changes nothing."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hf_lld import audit_labels
from tests import list_mistakes as lists
from tests.clusters import rule_labelled
from tests.tiny import flipped, topic_texts

TEXTS, TRUTH = topic_texts(300, classes=3)
VECTORS, BY_RULE, RULE_TRUTH = rule_labelled(rows=300)
CROWD = pd.DataFrame({"text": TEXTS, **{name: flipped(TRUTH, 0.3, seed) for seed, name in enumerate("abc")}})
KINDS = {
    "classes": ({"texts": TEXTS, "labels": flipped(TRUTH, 0.2), "test": topic_texts(30, 3, seed=1)}, TRUTH),
    "pattern": ({"texts": VECTORS, "labels": BY_RULE}, RULE_TRUTH),
    "opinion": ({"texts": TEXTS, "labels": flipped(TRUTH, 0.2), "second_opinion": flipped(TRUTH, 0.1, 5)}, TRUTH),
    "annotators": ({"texts": CROWD, "annotators": list("abc")}, TRUTH),
    "tags": ({"texts": lists.TEXTS, "labels": lists.NOISY_TAGS}, lists.TRUE_TAGS),
    "entities": ({"texts": lists.SENTENCES, "labels": lists.NOISY_ENTITIES}, lists.TRUE_ENTITIES),
}


@pytest.fixture(scope="module", params=KINDS)
def case(request):
    options, truth = KINDS[request.param]
    return audit_labels(encoder=None, **options), options, truth


def assert_same(first, second):
    np.testing.assert_array_equal(first.probabilities, second.probabilities)
    assert (first.summary, first.issues(), first.queue()) == (second.summary, second.issues(), second.queue())
    assert first.test is None or first.test_issues() == second.test_issues()


@settings(max_examples=3)
@given(st.permutations(range(14)), st.sets(st.integers(1, 13), max_size=3))
def test_reviews_one_by_one_in_batches_or_at_once_give_the_same_audit(case, order, cuts):
    audit, options, truth = case
    rows = audit.review_queue.item[order].tolist()
    at_once = audit_labels(encoder=None, reviewed={row: truth[row] for row in rows}, **options)
    assert at_once.sampled_rows == 14
    in_batches = one_by_one = audit
    for batch in np.split(rows, sorted(cuts)):
        in_batches = in_batches.with_reviews({row: truth[row] for row in batch})
    for row in rows:
        one_by_one = one_by_one.with_reviews({row: truth[row]})
    assert_same(in_batches, at_once)
    assert_same(one_by_one, at_once)


def test_the_first_audit_is_left_as_it_was_and_nothing_is_fitted_again(case, monkeypatch):
    audit, options, truth = case
    fresh = audit_labels(encoder=None, **options)
    monkeypatch.setattr("hf_lld.audit.api.fit_audit", None)
    audit.with_reviews({row: truth[row] for row in audit.review_queue.item[:30]})
    assert_same(audit.with_reviews({}), fresh)


def test_junk_stays_and_a_later_review_wins():
    audit = audit_labels(TEXTS, TRUTH, encoder=None, reviewed={1: 0})
    audit = audit.with_reviews(pd.DataFrame({"row": [0], "drop": ["x"]})).with_reviews({1: 2, 2: 1})
    assert (audit.summary["dropped_rows"], audit.reviewed[:3].tolist()) == (1, [-1, 2, 1])


def test_a_review_may_add_a_class_that_the_predictions_lack():
    names = np.array(["b", "c", "d"])
    logits = 3 * np.eye(3)[TRUTH] + np.random.default_rng(0).normal(size=(300, 3))
    options = {"pred_probs": np.exp(logits) / np.exp(logits).sum(axis=1, keepdims=True), "encoder": None}
    first = audit_labels(TEXTS, names[flipped(TRUTH, 0.2)], reviewed={1: names[TRUTH[1]]}, **options)
    later = first.with_reviews({0: "another"})
    assert later.suggested_labels == ["another", *first.suggested_labels[1:]]
    reviewed = {0: "another", 1: names[TRUTH[1]]}
    assert_same(later, audit_labels(TEXTS, names[flipped(TRUTH, 0.2)], reviewed=reviewed, **options))

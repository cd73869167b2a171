import json
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from datasets import Dataset

from hf_lld.audit.api import audit_labels
from hf_lld.audit.models.annotators import fit_dawid_skene, votes_of
from hf_lld.errors import InputError
from hf_lld.labels.annotations import Annotations
from tests.clusters import clusters
from tests.crowds import ACCURACIES, answers_on, long_frame, wide_frame
from tests.plain_mistakes import LABELS, TEXTS

MIXED = [0.95, 0.9, 0.85, 0.8, 0.6, 0.5, 0.35, 0.35]


def audit_of(vectors, item, annotator, label, **options):
    return audit_labels(vectors[item], label, annotators=annotator, **options)


def without_texts(answers, items):
    votes = votes_of(answers, items, 2)
    return fit_dawid_skene(answers, np.zeros((1, items, 2)), votes / votes.sum(axis=1, keepdims=True), np.arange(items))


def accuracies(audit):
    return {record["annotator"]: record["estimated_accuracy"] for record in audit.summary["annotators"]}


def test_with_many_answers_the_posterior_is_bayes_rule_with_the_true_error_rates():
    truth = np.arange(20_000) % 2
    rates = np.array([0.9, 0.75, 0.6, 0.8])
    item, annotator, label = answers_on(truth, rates, 3)
    log_odds = np.bincount(item, (2 * label - 1) * np.log(rates / (1 - rates))[annotator])
    believed = without_texts(Annotations(item, annotator, label), len(truth))
    # The classes' shares are estimated too, to about a point, which moves the closest cases most.
    gaps = np.abs(believed[:, 1] - 1 / (1 + np.exp(-log_odds)))
    assert gaps.mean() < 0.015
    assert gaps.max() < 0.08


@pytest.mark.parametrize(("each", "spread", "gain"), [(1, 3.0, 0.2), (3, 3.0, 0.15), (3, 0.0, 0.07)])
def test_it_beats_the_majority_and_measures_each_annotator(each, spread, gain):
    vectors, truth = clusters([400] * 3, spread)
    audit = audit_of(vectors, *answers_on(truth, MIXED, each))
    assert np.mean(audit.suggested == truth) > np.mean(audit.given == truth) + gain
    np.testing.assert_allclose([accuracies(audit)[str(who)] for who in range(8)], MIXED, atol=0.09)
    assert np.array_equal(audit.flagged, audit.probabilities.argmax(axis=1) != audit.given)
    assert audit.summary["estimated_noise_rate"] == pytest.approx(np.mean(audit.given != truth), abs=0.04)


def test_annotators_with_a_favourite_class_do_not_bend_the_shares():
    truth = np.arange(4_000) % 2
    item, annotator, label = answers_on(truth, [0.8] * 6, 4)
    label[(annotator < 3) & (np.random.default_rng(1).random(len(item)) < 0.8)] = 1
    believed = without_texts(Annotations(item, annotator, label), len(truth))
    assert believed[:, 1].mean() == pytest.approx(0.5, abs=0.07)


def test_an_annotators_confusion_is_named():
    vectors, truth = clusters([200] * 3, 2.0)
    item, annotator, label = answers_on(truth, [0.95] * 3, 3)
    label[(annotator == 1) & (truth[item] == 2) & (item % 2 == 0)] = 0
    worst = audit_of(vectors, item, annotator, label).summary["annotators"][0]
    assert (worst["annotator"], worst["answers"]) == ("1", 600)
    assert worst["usual_confusions"][0] == {"true_label": "2", "label": "0", "share": pytest.approx(0.5, abs=0.08)}


@pytest.mark.parametrize("spread", [0.0, 1.5, 4.0])
@pytest.mark.parametrize("form", ["one answer", "two answers", "batches of one class"])
def test_right_answers_are_left_alone(form, spread):
    vectors, truth = clusters([400, 300, 100, 4], spread)
    item, annotator, label = answers_on(truth, [1.0] * 6, 2 if form == "two answers" else 1)
    audit = audit_of(vectors, item, truth if form == "batches of one class" else annotator, label)
    assert audit.flagged.mean() <= 0.01
    assert not audit.flagged[truth == 3].any()


def test_a_rule_that_fires_for_one_class_is_a_witness():
    vectors, truth = clusters([500, 500], 0.0)
    item, annotator, label = answers_on(truth, [0.75, 0.75], 2)
    fired = np.flatnonzero(np.random.default_rng(1).random(len(truth)) < np.where(truth == 1, 0.5, 0.02))
    audit = audit_of(vectors, np.r_[item, fired], np.r_[annotator, fired * 0 + 2], np.r_[label, fired * 0 + 1])
    assert np.mean(audit.suggested[fired] == truth[fired]) > 0.92
    assert audit.summary["annotators"][-1]["annotator"] == "2"


def test_names_change_nothing():
    vectors, truth = clusters([150] * 3, 2.0)
    item, annotator, label = answers_on(truth, MIXED, 2)
    first = audit_of(vectors, item, annotator, label)
    second = audit_of(vectors, item, 7 - annotator, np.array(["z", "a", "m"])[label])
    np.testing.assert_array_equal(first.scores, second.scores)
    assert list(accuracies(first).values()) == list(accuracies(second).values())


def test_a_fair_sample_shows_whom_to_believe_and_picked_rows_count_for_themselves():
    vectors, truth = clusters([300, 300], 0.0)
    answers = answers_on(truth, [0.97, 0.6], 2)
    blind = audit_of(vectors, *answers)
    reviewed = audit_of(vectors, *answers, reviewed={row: truth[row] for row in blind.review_queue.item[:40].tolist()})
    assert np.mean(reviewed.suggested == truth) > max(0.94, np.mean(blind.suggested == truth))
    assert accuracies(reviewed)["0"] > accuracies(reviewed)["1"] + 0.25

    wrong = np.flatnonzero(blind.given != truth)[:60]
    picked = audit_of(vectors, *answers, reviewed={row: truth[row] for row in wrong.tolist()})
    np.testing.assert_array_equal(np.delete(picked.scores, wrong), np.delete(blind.scores, wrong))
    assert np.array_equal(picked.suggested[wrong], truth[wrong])


@pytest.mark.parametrize("seed", range(4))
def test_reviews_do_no_harm_where_the_texts_say_nothing(seed):
    vectors, truth = clusters([400, 400], 0.0)
    answers = answers_on(truth, [0.9, 0.8, 0.7, 0.6], 1, seed)
    first = audit_of(vectors, *answers)
    second = audit_of(vectors, *answers, reviewed={row: truth[row] for row in first.review_queue.item[:30].tolist()})
    assert np.mean(second.suggested == truth) >= np.mean(first.suggested == truth)


def test_nothing_is_dense_in_rows_and_annotators(tmp_path):
    rows = 6_000
    vectors, truth = clusters([rows // 2] * 2, width=4)
    item, _, label = answers_on(truth, [0.8] * 2, 2)
    tracemalloc.start()
    audit_of(vectors, item, np.arange(len(item)) // 2 + np.arange(len(item)) % 2, label).save(tmp_path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2 * rows * rows


@pytest.mark.parametrize("kind", [pd.DataFrame, Dataset.from_pandas])
@pytest.mark.parametrize("from_lists", [False, True])
def test_apply_gives_a_row_for_each_text(kind, from_lists, caplog):
    frame = long_frame()
    arguments = (frame.text, frame.label) if from_lists else (kind(frame),)
    audit = audit_labels(*arguments, annotators=frame.who if from_lists else "who", encoder=None)
    applied = audit.apply(kind(frame))
    assert type(applied) is type(kind(frame))
    applied = pd.DataFrame(applied)
    assert list(applied.columns) == ["id", "text", "label", "answers", "original_label", "score", "label_source"]
    assert (list(applied.text), list(applied.original_label)) == (TEXTS, audit.labels)
    assert np.mean(applied.label == LABELS) >= 0.97 > 0.85 > np.mean(applied.original_label == LABELS)
    assert json.loads(applied.answers.iloc[0]) == frame[:3].groupby("label").who.agg(list).to_dict()
    assert "Left out 'seconds' when merging" in caplog.text
    assert len(audit.apply(kind(frame), drop=True)) == len(TEXTS) - audit.flagged.sum() < len(TEXTS)
    with pytest.raises(InputError, match="same order"):
        audit.apply(kind(frame.sort_values("who", ignore_index=True)))


@pytest.mark.parametrize("first", ["ann", "label"])
def test_apply_adds_a_column_of_class_ids_to_the_annotators(first):
    frame = wide_frame()
    frame = frame.assign(**{name: frame[name].map({"bad": 0, "good": 1}) for name in ACCURACIES})
    frame = frame.rename(columns={"ann": first})
    applied = audit_labels(frame, annotators=frame.columns[1:], encoder=None).apply(frame)
    assert applied.label.dtype == np.int64
    assert np.mean(applied.label == [label == "good" for label in LABELS]) >= 0.97
    others = frame.columns.drop("label", errors="ignore")
    pd.testing.assert_frame_equal(applied[others], frame[others])

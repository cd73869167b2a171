import numpy as np
import pandas as pd
import pytest

from hf_lld import InputError, audit_labels
from hf_lld.labels.annotations import Picked
from tests.cli.commands import read_csv, run
from tests.clusters import clusters, rule_labelled
from tests.crowds import answers_on
from tests.plain_mistakes import LABELS, NOISY, TEXTS
from tests.tiny import flipped


def unseen_task(label_noise, opinion_noise):
    vectors, truth = clusters([400, 400], spread=0)
    return vectors, flipped(truth, label_noise, seed=1), flipped(truth, opinion_noise, seed=2), truth


@pytest.mark.parametrize(("label_noise", "opinion_noise"), [(0.3, 0.05), (0.03, 0.3), (0, 0.2)])
def test_it_ranks_at_once_and_thirty_reviews_settle_whom_to_believe(label_noise, opinion_noise):
    vectors, labels, opinions, truth = unseen_task(label_noise, opinion_noise)
    first, differs = audit_labels(vectors, labels, second_opinion=opinions), labels != opinions
    assert not first.flagged.any() and first.summary["reviewed_rows"] == 0
    assert first.scores[differs].min() > first.scores[~differs].max()
    rows = first.review_queue.item[:30]
    assert differs[rows].all()

    second = audit_labels(vectors, labels, second_opinion=opinions, reviewed={row: truth[row] for row in rows})
    assert np.mean(second.suggested == truth) >= 1 - min(label_noise, opinion_noise) * 1.3
    right = int(np.sum(opinions[rows] == truth[rows]))
    assert second.summary["second_opinion"] == {
        "answered_rows": 800,
        "compared_rows": 800,
        "differing_rows": differs.sum(),
        "reviewed_rows": 30,
        "opinion_right": right,
        "label_right": 30 - right,
        "better": "second opinion" if opinion_noise < label_noise else "labels",
    }
    assert f"the second opinion was right in {right} and the label in {30 - right}" in str(second)


@pytest.mark.parametrize(("opinion_noise", "gain"), [(0.05, 0.005), (2 / 3, -0.02)], ids=["good", "useless"])
def test_where_the_texts_show_noise_a_good_opinion_helps_and_a_useless_one_costs_little(opinion_noise, gain):
    vectors, labels, truth = rule_labelled(rows=900)
    vectors += 1.2 * np.random.default_rng(5).normal(size=vectors.shape)
    alone, helped = (
        audit_labels(vectors, labels, second_opinion=each, errors="guess")
        for each in (None, flipped(truth, opinion_noise, 7))
    )
    assert np.mean(helped.suggested == truth) > np.mean(alone.suggested == truth) + gain
    assert helped.summary["is_guess"] and helped.scores.max() < 0.9
    assert "The second opinion suggests" in str(helped) and helped.summary["evidence"][-1] == "second opinion"
    assert not audit_labels(vectors, labels, second_opinion=truth, errors="random").summary["is_guess"]


def test_answers_are_read_as_classes_and_blanks_are_allowed(tmp_path, caplog):
    answers = ["**Good**", "", "It is bad.", "no idea", *LABELS[4:]]
    pd.DataFrame({"text": TEXTS, "verdict": NOISY, "llm": answers}).to_csv(tmp_path / "in.csv", index=False)
    flags = ["--encoder", "none", "--second-opinion", "llm"]
    assert run("clean", tmp_path / "in.csv", "--output", tmp_path / "out.csv", *flags) == 0
    cleaned = read_csv(tmp_path / "out.csv")
    assert ([line["verdict"] for line in cleaned], [line["llm"] for line in cleaned]) == (LABELS, answers)
    opinions = audit_labels(TEXTS, NOISY, second_opinion=answers, encoder=None).data.second_opinion
    assert opinions[:4] == ["good", None, "bad", None]
    assert "Set aside 1 second opinion that named no single class: 'no idea'" in caplog.text


@pytest.mark.parametrize(
    ("labels", "opinion", "message"),
    [
        ("label", "lm", "lm"),
        ("label", "label", "column of its own"),
        ("label", "blank", "it is blank"),
        ("label", "other", "its answers are 'yes'"),
        ("label", ["good"], "1 second opinions"),
        ("tags", "label", "one class for each text"),
    ],
)
def test_an_unusable_opinion_is_refused_before_encoding(labels, opinion, message):
    rows = pd.DataFrame({"text": TEXTS, "label": LABELS, "blank": "", "other": "yes", "tags": [["a", "b"]] * 200})
    with pytest.raises(InputError, match=message):
        audit_labels(rows, labels, second_opinion=opinion, encoder="no/such-model")


def test_two_annotators_are_rated_alike_until_a_review():
    vectors, truth = clusters([300, 300], 1.0)
    item, annotator, label = answers_on(truth, [1.0, 0.6], 2)
    audit = audit_labels(vectors[item], label, annotators=annotator)
    assert len({record["estimated_accuracy"] for record in audit.summary["annotators"]}) == 1
    assert not audit.summary["accuracies_are_known"] and "cannot tell the better of two" in str(audit)


@pytest.fixture
def few_labels():
    vectors, truth = clusters([400] * 3, spread=2.2)
    return vectors, np.where(np.arange(1200) < 60, truth, -1), truth


def test_the_least_certain_unlabelled_rows_are_queued(few_labels, tmp_path):
    vectors, labels, truth = few_labels
    first = audit_labels(vectors, labels)
    queue = first.review_queue
    is_new = queue.picked[:130] == Picked.UNLABELLED
    assert (is_new == (labels[queue.item[:130]] < 0)).all() and is_new.sum() > 70
    assert (
        first.probabilities[queue.item[:130][is_new]].max(axis=1).mean() < first.probabilities[60:].max(axis=1).mean()
    )

    first.save(tmp_path)
    filled = pd.read_csv(tmp_path / "queue.csv")[:200]
    second = audit_labels(vectors, labels, reviewed=filled.assign(reviewed_label=truth[filled.row]))
    assert second.sampled_rows == np.sum(labels[filled.row] >= 0) and "own row" not in str(second)


def test_reviews_of_unlabelled_rows_teach_the_others():
    gains = []
    for seed in range(5):
        vectors, truth = clusters([300] * 4, spread=2.5, seed=seed)
        first = audit_labels(vectors, np.where(np.arange(1200) < 60, truth, -1))
        second = first.with_reviews({row: truth[row] for row in first.review_queue.item[:200]})
        rest = ~second.data.is_reviewed
        gains.append(np.mean((second.suggested == truth)[rest]) - np.mean((first.suggested == truth)[rest]))
    assert np.mean(gains) > 0.01


@pytest.mark.parametrize("answered", [slice(None), slice(60, None)], ids=["all rows", "unlabelled rows only"])
def test_unlabelled_rows_are_filled_with_the_opinions_help(few_labels, answered):
    vectors, labels, truth = few_labels
    opinions = np.full(1200, -1)
    opinions[answered] = flipped(truth, 0.15)[answered]
    alone, helped = (audit_labels(vectors, labels, second_opinion=each) for each in (None, opinions))
    assert np.mean(helped.suggested == truth) > max(0.86, np.mean(alone.suggested == truth) + 0.03)


def test_only_fill_labels_the_unlabelled_rows(tmp_path, capsys):
    rows = pd.DataFrame({"text": TEXTS, "label": [*LABELS[:120], *[None] * 80]})
    audit = audit_labels(rows, encoder=None)
    assert (audit.apply(rows).label.isna().sum(), audit.apply(rows, fill=True).label.tolist()) == (80, LABELS)
    rows.to_csv(tmp_path / "in.csv", index=False)
    assert run("clean", tmp_path / "in.csv", "--output", tmp_path / "out.csv", "--encoder", "none", "--fill") == 0
    cleaned = read_csv(tmp_path / "out.csv")
    assert ([line["label"] for line in cleaned], cleaned[-1]["original_label"]) == (LABELS, "")
    assert "0 labels changed and 80 filled in" in capsys.readouterr().out


def test_reviews_by_hand_are_told_how_to_become_a_sample():
    audit = audit_labels(TEXTS, NOISY, encoder=None, reviewed=dict.fromkeys(range(0, 80, 4), "good"))
    assert "a column 'picked' that says 'random'" in str(audit)

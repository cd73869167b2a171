"""Comparing two models."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from datasets import ClassLabel, Dataset
from scipy import stats

from hf_lld import InputError, audit_labels, compare_models
from hf_lld.audit.comparison import difference
from tests.cli.commands import read_csv, run
from tests.tiny import flipped, made_up_sentences

NAMES = np.array(["a", "b", "c"])
TRUTH = np.arange(1000) % 3
OLD, NEW = flipped(TRUTH, 0.25, seed=1), flipped(TRUTH, 0.1, seed=2)
# The old model made most of the labels, so they favour it.
LABELS = np.where(np.random.default_rng(3).random(1000) < 0.7, OLD, TRUTH)
TABLE = pd.DataFrame({"text": made_up_sentences(1000), "label": NAMES[LABELS], "old": NAMES[OLD], "new": NAMES[NEW]})
TRUE_DIFFERENCE = np.mean(NEW == TRUTH) - np.mean(OLD == TRUTH)
# Here `old` repeats the labels, 30% of which are wrong, and `new` is perfect.
WRONG_LABELS = pd.read_csv(Path(__file__).parent / "inputs/compare_wrong_labels.csv")


def compared(table=TABLE, **options):
    return compare_models(table, ["old", "new"], **options)


def reviews(rows):
    return {row: NAMES[TRUTH[row]] for row in rows}


def after_right_reviews(count, **options):
    rows = compared(WRONG_LABELS).queue()["row"][:count]
    reviewed = {row: WRONG_LABELS.new[row] for row in rows}
    return compared(WRONG_LABELS, reviewed=reviewed or None, **options)


@pytest.mark.parametrize("count", [0, 9])
def test_unchecked_labels_give_agreement_and_no_winner(count):
    comparison = after_right_reviews(count)
    summary = comparison.summary
    assert (summary["better"], summary["basis"]) == (None, "unchecked labels")
    assert "'old' 100.0%, 'new' 70.0%" in str(comparison)
    assert "better" not in str(comparison) and "interval" not in str(comparison)
    # Each of the 60 rows that is not reviewed may go to either model.
    assert summary["difference_interval_on_these_rows"] == pytest.approx([(2 * count - 60) / 200, 0.3])


@pytest.mark.parametrize("trust_labels", [False, True])
def test_ten_reviews_show_the_winner_with_accuracies_that_agree(trust_labels):
    comparison = after_right_reviews(10, trust_labels=trust_labels)
    summary = comparison.summary
    assert (summary["better"], summary["basis"]) == ("new", "reviews")
    assert [model["accuracy"] for model in summary["models"]] == pytest.approx([0.7, 1.0])
    assert [model["agreement"] for model in summary["models"]] == pytest.approx([1.0, 0.7])
    assert "'old' 70.0%, 'new' 100.0%" in str(comparison) and "'old' 100.0%" not in str(comparison)
    for model in summary["models"]:
        low, high = model["accuracy_interval"]
        assert low <= model["accuracy"] <= high


def test_chosen_reviews_show_a_winner_once_the_other_rows_cannot_change_it():
    rows = compared(WRONG_LABELS).queue()["row"]
    for count, better in [(25, None), (50, "new")]:
        chosen = pd.DataFrame({"row": rows[:count], "picked": "hand"})
        chosen["reviewed_label"] = WRONG_LABELS.new[chosen.row].to_numpy()
        summary = compared(WRONG_LABELS, reviewed=chosen).summary
        assert (summary["sampled_rows"], summary["better"]) == (0, better)


def test_with_trusted_labels_it_is_the_usual_paired_interval():
    summary = compared(trust_labels=True).summary
    hits = [1.0 * (own == LABELS) for own in (NEW, OLD)]
    assert summary["headline"].startswith("'old' is better, if the labels are right")
    assert [model["accuracy"] for model in summary["models"]] == pytest.approx([hits[1].mean(), hits[0].mean()])
    assert summary["difference"] == pytest.approx(np.mean(hits[0] - hits[1])) and summary["better"] == "old"
    assert summary["difference_interval"] == pytest.approx(stats.ttest_rel(*hits).confidence_interval(), abs=0.002)


def test_reviews_overturn_the_verdict_and_narrow_the_interval_to_the_truth():
    queue = compared().queue()["row"]
    assert sorted(queue) == np.flatnonzero(OLD != NEW).tolist()
    summaries = [compared(reviewed=reviews(queue[:count])).summary for count in (20, 100, len(queue))]
    for key in ("difference_interval", "difference_interval_on_these_rows"):
        assert all(each[key][0] - 1e-9 <= TRUE_DIFFERENCE <= each[key][1] + 1e-9 for each in summaries)
        assert (np.diff([np.ptp(each[key]) for each in summaries]) < 0).all()
    assert summaries[1]["better"] == "new"
    assert summaries[2]["difference_interval_on_these_rows"] == pytest.approx([TRUE_DIFFERENCE] * 2)


def test_the_interval_holds_the_truth(monkeypatch):
    monkeypatch.setattr(difference, "DRAWS", 1000)
    claimed, true = (np.select([own == OLD, own == NEW], [0, 1], 2)[OLD != NEW] for own in (LABELS, TRUTH))
    generator, held = np.random.default_rng(0), []
    for _ in range(200):
        done = generator.permutation(len(true)) < 30
        low, high = difference.paired_difference(claimed, np.where(done, true, -1), done, 1000, 3)[2]
        held.append(low <= TRUE_DIFFERENCE <= high)
    assert 0.93 <= np.mean(held) < 1


def test_reviews_that_were_chosen_count_for_their_own_rows_alone():
    wrong = np.flatnonzero((LABELS != TRUTH) & (OLD != NEW))[:50]
    labels = np.where(np.isin(np.arange(1000), wrong), TRUTH, LABELS)
    from_an_audit = pd.DataFrame(
        {"row": wrong, "reviewed_label": NAMES[TRUTH[wrong]], "picked": "dispute", "queue_position": range(1, 51)}
    )
    for reviewed in (reviews(wrong), from_an_audit):
        summary = compared(reviewed=reviewed).summary
        assert summary["sampled_rows"] == 0
        assert summary["difference"] == pytest.approx(np.mean(labels == NEW) - np.mean(labels == OLD))


def test_the_queue_tells_neither_who_said_what_nor_the_order_of_the_rows():
    queue = compared().queue()
    assert compare_models(TABLE, ["new", "old"]).queue() == queue
    assert compared(TABLE[::-1]).queue()["text"] == queue["text"]


def test_the_command_takes_its_own_queue_back(tmp_path, capsys):
    TABLE.assign(text="=" + TABLE.text).to_csv(tmp_path / "test.csv", index=False)
    command = ["compare", tmp_path / "test.csv", "--prediction-column", "old", "--prediction-column", "new"]
    assert run(*command, "--output-dir", tmp_path / "first") == 0
    queue = pd.DataFrame(read_csv(tmp_path / "first/queue.csv"))
    assert queue.text.str.startswith("'=").all()
    queue.loc[1:80, "reviewed_label"] = NAMES[TRUTH[queue.row[1:81].astype(int)]]
    queue.loc[0, "drop"] = "yes"
    queue.to_csv(tmp_path / "done.csv", index=False)
    assert run(*command, "--reviewed", tmp_path / "done.csv", "--output-dir", tmp_path / "second") == 0
    summary = json.loads((tmp_path / "second/summary.json").read_text())
    assert (summary["rows"], summary["left_out_rows"], summary["sampled_rows"]) == (999, 1, 80)
    assert [line["row"] for line in read_csv(tmp_path / "second/queue.csv")] == list(queue.row[81:])
    assert "'new' is better" in capsys.readouterr().out
    # These rows are no fair sample of all the labels.
    table = pd.read_csv(tmp_path / "test.csv")[["text", "label"]]
    assert audit_labels(table, reviewed=tmp_path / "done.csv", encoder=None).sampled_rows == 0


@pytest.mark.parametrize(("flags", "better"), [([], None), (["--trust-labels"], "old")])
def test_the_command_trusts_the_labels_only_when_told_and_its_page_repeats_that(tmp_path, flags, better):
    TABLE.to_csv(tmp_path / "test.csv", index=False)
    columns = ["--prediction-column", "old", "--prediction-column", "new"]
    assert run("compare", tmp_path / "test.csv", *columns, *flags, "--output-dir", tmp_path / "out") == 0
    assert json.loads((tmp_path / "out/summary.json").read_text())["better"] == better
    page = (tmp_path / "out/report.html").read_text(encoding="utf-8")
    assert (".csv --trust-labels --output-dir" in page) == bool(flags)


@pytest.mark.parametrize(
    ("labels", "new", "message"),
    [
        (LABELS, NEW + 1, "run from 1 to 3, and theirs from 0 to 2"),
        (LABELS + 1, NEW * 1.0, "run from 0 to 2, and theirs from 1 to 3"),
        (LABELS, np.array([1, 2, 0])[NEW], "its 0 looks like their 2, its 1 looks like their 0"),
        (LABELS, np.array([0, 2, 1])[NEW], "labels: its 1 looks like their 2, its 2 looks like their 1. It agrees"),
        (LABELS, np.array([1, 2, 4])[NEW], "its 1 looks like their 0"),
        (LABELS % 2, 1 - NEW % 2, "its 0 looks like their 1"),
        (LABELS % 2, 2 * (NEW % 2) - 1, "its -1 looks like their 0"),
    ],
)
def test_predictions_that_are_numbered_differently_are_refused(labels, new, message):
    with pytest.raises(InputError, match=f"'new' is numbered differently.*{message}.*Renumber"):
        compared(TABLE.assign(label=labels, old=labels, new=new), trust_labels=True)


def test_ids_that_are_not_those_of_the_class_label_are_refused():
    table = Dataset.from_dict({"text": TABLE.text, "label": LABELS, "old": OLD, "new": (NEW + 1) % 3})
    with pytest.raises(InputError, match="'new' is numbered differently"):
        compared(table.cast_column("label", ClassLabel(names=list(NAMES))))


def test_a_poor_model_is_not_taken_for_one_that_is_numbered_differently():
    generator = np.random.default_rng(0)
    rare = np.where(generator.random(1000) < 0.1, 1, 0)
    many = generator.integers(100, size=1000)
    five = generator.choice(5, size=1000, p=[0.2, 0.2, 0.2, 0.25, 0.15])
    cases = {
        "always the rare class": (rare, np.ones(1000, dtype=int)),
        "too ready to say the rare class": (rare, np.where(generator.random(1000) < 0.8, 1, rare)),
        "guesses among many classes": (many, generator.integers(100, size=1000)),
        "never says one class": (five, np.where(five == 3, 4, five)),
        "abstains": (LABELS, np.where(generator.random(1000) < 0.6, -1, NEW)),
        "knows one class more": (LABELS, np.where(generator.random(1000) < 0.05, 3, NEW)),
    }
    for name, (labels, new) in cases.items():
        summary = compared(TABLE.assign(label=labels, old=labels, new=new)).summary
        assert summary["models"][1]["agreement"] == pytest.approx(np.mean(labels == new)), name


def test_predictions_as_people_store_them(caplog):
    by_id = Dataset.from_dict({"text": TABLE.text, "label": LABELS, "old": OLD, "new": NEW})
    assert compared(by_id.cast_column("label", ClassLabel(names=list(NAMES)))).summary == compared().summary
    assert compared(TABLE.assign(new="**" + TABLE.new + "**"), classes=list(NAMES)).summary == compared().summary
    odd = compared(TABLE.assign(new=["", "other", *TABLE.label[2:].str.upper()]))
    assert odd.summary["models"][1]["accuracy"] == 0.998 and "wrong in 2 rows" in caplog.text
    same = compared(TABLE.assign(new=TABLE.old))
    assert same.summary["better"] is None and same.queue()["row"] == []


@pytest.mark.parametrize(
    ("table", "columns", "message"),
    [
        (TABLE, ["old"], "two different columns"),
        (TABLE, ["old", "OLD"], "two different columns"),
        (TABLE, ["old", "absent"], "no column 'absent'"),
        (TABLE.assign(new=NEW), ["old", "new"], "No prediction in 'new'"),
        (TABLE.assign(label=[["a", "b"]] * 1000), ["old", "new"], "one class for each text"),
    ],
)
def test_bad_input(table, columns, message):
    with pytest.raises(InputError, match=message):
        compare_models(table, columns)

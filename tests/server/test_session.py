"""Saving, resuming and refitting, by the requests that the page makes."""

import errno
import json
import shlex

import pytest

from hf_lld import InputError, audit_labels
from hf_lld.audit.output.page_data.stopping import audit_stopping, comparison_stopping
from hf_lld.labels.options import ReadingOptions
from tests.cli.commands import read_csv, run, write_csv
from tests.plain_mistakes import LABELS, NOISY, TEXTS
from tests.server.reviewing import saved_labels
from tests.tiny import flipped, topic_texts


def true_label(row):
    return LABELS[row]


def test_the_figures_and_the_table_are_those_of_the_commands_with_the_same_file(client, data, folder, tmp_path):
    rows = client.review(20, true_label)
    client.findings()
    rows += client.review(25, true_label)
    client.undo(rows.pop())
    client.decide(client.state()["current"]["row"], None, junk=True)
    audit = audit_labels(TEXTS, NOISY, encoder=None, reviewed=folder / "reviewed.csv")
    summary = client.findings()["summary"]
    assert (summary["headline"], summary["progress"]) == (audit.summary["headline"], audit.summary["progress"])
    assert audit.uncertain_rows > 0
    assert audit.sampled_rows + audit.uncertain_rows == len(rows)

    client.state("/cleaned", {})
    flags = ["--encoder", "none", "--reviewed", folder / "reviewed.csv"]
    assert run("clean", data, *flags, "--output", tmp_path / "own.csv") == 0
    assert (folder / "cleaned.csv").read_bytes() == (tmp_path / "own.csv").read_bytes()
    assert json.loads((folder / "summary.json").read_text())["reviewed_rows"] == len(rows)
    words = shlex.split(client.state()["command"])
    assert words[words.index("train") :] == list(map(str, ["train", data, *flags, "--output-dir", folder / "model"]))


def test_a_restart_keeps_the_reviews_the_skips_the_plot_and_what_undo_needs(serving, folder):
    with serving() as client:
        rows = client.review(10, true_label)
        client.findings()
        client.decide(client.state()["current"]["row"], None)
        rows += client.review(2, true_label)
        client.decide(rows[-1], "other")
        history = client.findings()["history"]
        before = client.state()
    assert (history[0]["reviews"], history[-1]["reviews"]) == (10, 12)

    with serving() as client:
        after = client.state()
        assert (dict(after["steps"]), after["current"]) == (dict(before["steps"]), before["current"])
        assert client.findings()["history"] == history
        client.undo(rows[-1])
        assert saved_labels(folder) == {row: LABELS[row] for row in rows}
        assert client.undo(rows[-1])["current"]["row"] == rows[-1]
        findings = client.findings()
        assert findings["history"][-1]["reviews"] == 11 and findings["classes"] == ["bad", "good"]
    assert not list(folder.glob("reviewed-*"))


def test_reviews_follow_their_texts_when_the_data_changes_and_the_old_file_is_kept(serving, data, folder):
    with serving() as client:
        for row in (0, 1, 2):
            client.decide(row, "bad")
    old = (folder / "reviewed.csv").read_bytes()
    write_csv(data, ["text", "label"], zip(TEXTS[:0:-1], NOISY[:0:-1], strict=True))
    with serving():
        assert saved_labels(folder) == {len(TEXTS) - 2: "bad", len(TEXTS) - 3: "bad"}
    assert (folder / "reviewed-before-1.csv").read_bytes() == old


def test_earlier_reviews_join_the_file_and_an_edit_of_it_stands(serving, folder, tmp_path):
    write_csv(tmp_path / "earlier.csv", ["row", "label"], [[5, "bad"], [6, "bad"]])
    with serving(reviewed=[tmp_path / "earlier.csv"]) as client:
        assert client.request("/undo", {"rows": [5], "times": [0]}).status == 409
        client.decide(6, "good")
        client.decide(7, "good")
    lines = read_csv(folder / "reviewed.csv")
    write_csv(folder / "reviewed.csv", lines[0], [line.values() for line in lines[:2]])
    with serving(reviewed=[tmp_path / "earlier.csv"]) as client:
        assert saved_labels(folder) == {5: "bad", 6: "good"}
        assert dict(client.state()["steps"]).keys() == {5, 6}


def test_odd_texts_ids_and_classes_come_back_from_the_file(serving, data, folder):
    texts = ["=SUM(A1)", 'a "b", c\nd', "日本語 😀", *TEXTS[3:]]
    labels = [{"good": "=top", "bad": 'a,"b"'}[label] for label in NOISY]
    write_csv(data, ["key", "text", "label"], zip([f"+T{row}" for row in range(200)], texts, labels, strict=True))
    for is_first in (True, False):
        with serving(reading=ReadingOptions(id_column="key")) as client:
            for row in (0, 1, 2) if is_first else ():
                client.decide(row, labels[row])
            assert [review["label"] for review in client.findings()["reviews"]] == labels[:3]
    assert read_csv(folder / "reviewed.csv")[0]["text"] == "'=SUM(A1)"
    assert not list(folder.glob("reviewed-*"))


def test_decisions_go_on_during_a_refit_which_never_replaces_the_row_on_show(client, folder):
    client.review(30, true_label)
    client.findings()
    client.worker.may_refit.clear()
    client.review(12, lambda row: "bad")
    before = client.state()
    assert before["isRefitting"] and len(saved_labels(folder)) == 42
    client.worker.may_refit.set()
    assert client.findings()["summary"]["reviewed_rows"] == 42
    assert client.state()["current"] == before["current"]


def test_a_review_keeps_how_it_was_picked_and_an_uncertain_row_out_of_turn_is_picked_by_hand(serving, data, folder):
    texts, truth = topic_texts(1300)
    write_csv(data, ["text", "label"], zip(texts, flipped(truth, 0.2), strict=True))
    with serving() as client:
        rows = client.review(2, lambda row: str(truth[row]))
        client.decide(rows[0], None, junk=True)
        queue = client.findings()["queue"]
        rows.append(next(entry["row"] for entry in queue if entry["picked"] == "uncertain" and not entry["position"]))
        client.decide(rows[-1], "0")
    picks = {int(line["row"]): (line["picked"], line["queue_position"]) for line in read_csv(folder / "reviewed.csv")}
    assert [picks[row] for row in rows] == [("dispute", "1"), ("dispute", "2"), ("hand", "")]


def test_a_review_that_would_spoil_the_file_is_refused(client, folder):
    answer = client.request("/decide", {"rows": [0], "label": "godo"})
    assert answer.status == 409 and "close to 'good'" in answer.text
    assert client.request("/decide", {"rows": list(range(len(TEXTS))), "junk": True}).status == 409
    assert saved_labels(folder) == {}


def test_a_failed_refit_is_reported_and_decisions_are_still_saved(client, folder, monkeypatch):
    def fail(reviews):
        raise MemoryError("Out of memory.")

    monkeypatch.setattr(client.worker.subject, "refit", fail)
    client.review(1, true_label)
    with pytest.raises(AssertionError, match="Out of memory"):
        client.findings()
    monkeypatch.undo()
    client.review(1, true_label)
    while client.state()["refitProblem"]:
        pass
    assert client.findings()["summary"]["reviewed_rows"] == 2


def test_a_decision_is_synced_before_it_is_confirmed(client, folder, monkeypatch):
    def fail(descriptor):
        raise OSError(errno.EIO, "Input/output error")

    monkeypatch.setattr("os.fsync", fail)
    assert client.request("/decide", {"rows": [0], "label": "bad"}).status == 500
    assert (saved_labels(folder), client.state()["steps"]) == ({}, [])


def test_a_gate_asks_only_for_rows_that_measure_the_rate(serving):
    with serving(fail_above=0.5) as client:
        client.review(12, true_label)
        findings = client.findings()
    assert "uncertain" not in {entry["picked"] for entry in findings["queue"]}
    assert "50.0%" in findings["stopping"]["answer"]


def test_a_folder_is_refused_if_it_is_in_use_holds_other_files_or_is_of_a_later_release(serving, folder):
    folder.mkdir()
    (folder / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match="holds no review"), serving():
        pass
    (folder / "notes.txt").unlink()
    with serving(), pytest.raises(InputError, match="Another `hf-lld review`"), serving():
        pass
    (folder / "review.json").write_text('{"format_version": 2}')
    with pytest.raises(InputError, match="Upgrade"), serving():
        pass


@pytest.mark.parametrize(
    ("gain", "interval", "start"),
    [(0.02, [0.8, 0.9], "More reviews will help"), (0.002, [0.5, 0.9], "Not yet"), (0.002, [0.8, 0.9], "Yes")],
)
def test_one_may_stop_once_reviews_mend_little_and_the_interval_is_narrow(gain, interval, start):
    progress = {"labels_right": 0.85, "labels_right_interval": interval, "next_reviews": 50, "next_gain": gain}
    summary = {"progress": progress, "reviewed_rows": 99, "labelled_rows": 1000, "pattern": {"status": "none"}}
    assert audit_stopping(summary)["answer"].startswith(start)


@pytest.mark.parametrize(("reviews", "better", "start"), [(12, "new", "Nearly"), (30, "new", "Yes"), (30, None, "Not")])
def test_an_early_lead_does_not_end_a_comparison(reviews, better, start):
    figures = {"difference": 0.1, "difference_interval": [0.0, 0.2], "basis": "reviews", "differing_rows": 99}
    assert comparison_stopping({**figures, "reviewed_rows": reviews, "better": better})["answer"].startswith(start)

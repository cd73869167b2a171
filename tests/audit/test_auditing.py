import csv
import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import average_precision_score

from hf_lld import audit_labels
from hf_lld.errors import InputError
from tests.clusters import clusters
from tests.tiny import flipped, topic_texts


@pytest.mark.parametrize("rate", [0.1, 0.4])
@pytest.mark.parametrize("source", ["texts", "embeddings"])
def test_flipped_labels_are_found_counted_and_corrected(rate, source):
    data, truth = topic_texts(1200, classes=3) if source == "texts" else clusters([400] * 3)
    labels = flipped(truth, rate)
    audit = audit_labels(labels=labels, encoder=None, **{source: data})
    assert average_precision_score(labels != truth, audit.scores) > 0.95
    assert audit.summary["estimated_noise_rate"] == pytest.approx(np.mean(labels != truth), abs=0.03)
    assert np.mean(np.array(audit.suggested_labels) == truth) > 0.95


def test_clean_data_is_hardly_flagged_and_never_called_clean():
    vectors, truth = clusters([500, 500], spread=1.5)
    audit = audit_labels(vectors, truth)
    assert audit.flagged.mean() <= 0.03
    assert "Only a review can show how many are wrong" in str(audit)


def test_the_summary_names_the_class_and_the_pair_that_are_wrong():
    vectors, truth = clusters([300] * 4)
    labels = np.where((truth == 1) & (np.random.default_rng(0).random(1200) < 0.3), 3, truth)
    summary = audit_labels(vectors, np.array(list("abcd"))[labels]).summary
    share = np.mean(truth[labels == 3] == 1)
    assert [row["estimated_noise_rate"] for row in summary["classes"]] == pytest.approx([0, 0, 0, share], abs=0.03)
    assert summary["confused_pairs"][0] == {"label": "d", "suggested_label": "b", "rows": pytest.approx(90, abs=15)}


def test_chinese_needs_no_encoder():
    texts, truth = topic_texts(600)
    texts = ["".join(chr(0x4E00 + int(word[1:])) for word in text.split()) for text in texts]
    labels = flipped(truth, 0.2)
    assert average_precision_score(labels != truth, audit_labels(texts, labels, encoder=None).scores) > 0.95


def test_row_order_does_not_matter():
    texts, truth = topic_texts(300, classes=3)
    labels, order = flipped(truth, 0.2), np.random.default_rng(1).permutation(300)
    shuffled = audit_labels([texts[row] for row in order], labels[order], encoder=None)
    np.testing.assert_allclose(shuffled.scores, audit_labels(texts, labels, encoder=None).scores[order], atol=1e-6)


@pytest.mark.parametrize("rare_rows", [1, 2, 20])
@pytest.mark.parametrize("others", [[1000], [500, 500]])
def test_a_rare_class_that_cannot_be_learned_is_not_relabelled_away(rare_rows, others):
    vectors, truth = clusters(others)
    labels = flipped(truth, 0.2) if len(others) > 1 else truth
    labels[:rare_rows] = 9
    for reviewed in (None, {row: truth[row] for row in range(500, 560)}):
        audit = audit_labels(vectors, labels, reviewed=reviewed)
        assert not audit.flagged[:rare_rows].any()
        assert audit.probabilities[:rare_rows, -1].min() > 0.9
        assert "judge" in str(audit)


def test_a_rare_class_that_can_be_learned_keeps_its_rows():
    vectors, truth = clusters([980, 20], spread=5)
    assert audit_labels(vectors, truth).flagged.sum() <= 2


def test_150_classes():
    vectors, truth = clusters([20] * 150, spread=6)
    labels = flipped(truth, 0.2)
    audit = audit_labels(vectors, labels)
    assert average_precision_score(labels != truth, audit.scores) > 0.98
    assert audit.summary["estimated_noise_rate"] == pytest.approx(0.2, abs=0.03)


def test_500_copies_cannot_vouch_for_each_other():
    texts, truth = topic_texts(400)
    copies = ["w0 w1 w2 w3 w4 w5"] * 499 + ["W0  w1 w2 w3 w4 w5"]
    labels = np.concatenate([flipped(truth, 0.2), [1] * 499, [0]])
    audit = audit_labels(texts + copies, labels, encoder=None)
    assert audit.flagged[400:].tolist() == [True] * 499 + [False]
    assert np.mean(audit.suggested[:400] == truth) > 0.95
    [conflict] = audit.summary["conflicting_duplicates"]
    assert (conflict["rows"], conflict["labels"]) == (list(range(400, 900)), {"1": 499, "0": 1})


def test_twenty_rows_get_a_warning():
    audit = audit_labels(*topic_texts(20), encoder=None)
    assert audit.flagged.sum() <= 1
    assert "rough" in str(audit) or "no better than chance" in str(audit)


@settings(max_examples=40)
@given(
    st.lists(st.tuples(st.text("ab c=好", max_size=5), st.sampled_from(["x", "y", "z", ""])), max_size=12),
    st.booleans(),
)
def test_any_small_table_gives_a_valid_audit(rows, with_embeddings):
    texts, labels = zip(*rows, ("a", "x"), ("a", "y"), strict=True)
    embeddings = [[len(text), 1] for text in texts] if with_embeddings else None
    for reviewed in (None, {0: "y"}):
        audit = audit_labels(texts, labels, embeddings=embeddings, encoder=None, reviewed=reviewed)
        np.testing.assert_allclose(audit.probabilities.sum(axis=1), 1, atol=1e-5)
        assert ((audit.scores >= 0) & (audit.scores <= 1)).all()
        assert json.loads(json.dumps(audit.summary, allow_nan=False))["unlabelled_rows"] == labels.count("")


def test_saved_files_keep_every_row_and_keep_text_as_text(tmp_path):
    texts, truth = topic_texts(200)
    texts[3] = '=HYPERLINK("x")\nw1 w2'
    labels = ["01" if label else "1" for label in flipped(truth, 0.2)]
    labels[5] = ""
    audit = audit_labels(texts, labels, encoder=None)
    audit.save(tmp_path)
    with (tmp_path / "issues.csv").open(encoding="utf-8-sig", newline="") as file:
        lines = list(csv.DictReader(file))
    assert list(lines[0])[:7] == ["row", "text", "label", "suggested_label", "score", "flagged", "alternative"]
    scores = [float(line["score"]) for line in lines]
    assert scores == sorted(scores, reverse=True)
    by_row = sorted(lines, key=lambda line: int(line["row"]))
    assert [line["label"] for line in by_row] == labels
    assert [line["flagged"] for line in by_row] == ["true" if flag else "false" for flag in audit.flagged]
    assert by_row[3]["text"] == "'" + texts[3]
    assert by_row[5]["suggested_label"] == ("01" if truth[5] else "1")
    assert json.loads((tmp_path / "summary.json").read_text()) == audit.summary


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"texts": ["a", "b"]}, "needs labels"),
        ({"texts": ["a"], "labels": [0, 1]}, "1 texts and 2 labels"),
        ({"texts": [[0.1, 0.2], [0.3, 0.4]], "labels": [0, 1]}, "as embeddings="),
        ({"texts": ["a", "b"], "labels": [0, 1], "reviewed": [1, 0]}, "path, a dict"),
        ({"texts": "data.csv", "labels": [0, 1]}, "one string"),
        ({"texts": ["a", "b"], "labels": [1, 1]}, "only one class"),
        ({"embeddings": [[1.0], [np.nan]], "labels": [0, 1]}, "row 1 holds NaN"),
        ({"embeddings": [1.0, 2.0], "labels": [0, 1]}, r"shape \(2, width\)"),
    ],
)
def test_bad_input_is_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        audit_labels(**arguments)


def test_a_column_of_labels_in_which_minus_one_is_a_class():
    vectors, truth = clusters([30] * 3)
    audit = audit_labels(vectors, truth[:, None] - 1, minus_one_is_label=True)
    assert audit.classes == ["-1", "0", "1"]
    assert audit.suggested_labels == (truth - 1).tolist()


def test_the_encoder_exposes_a_keyword_rule_that_the_words_have_learnt():
    generator = np.random.default_rng(0)
    truth = np.arange(600) % 2
    labels = flipped(truth, 0.2)
    texts = [f"{['bad', 'good'][label]} w{generator.integers(60)} row{row}" for row, label in enumerate(labels)]
    vectors = generator.normal(size=(600, 8)) + 3 * np.eye(8)[truth]
    audit = audit_labels(texts, labels, embeddings=vectors, errors="guess")
    assert average_precision_score(labels != truth, audit.scores) > 0.8
    assert np.mean(audit.suggested == truth) > 0.95
    cautious = audit_labels(texts, labels, embeddings=vectors, errors="random")
    assert average_precision_score(labels != truth, cautious.scores) > 0.8
    np.testing.assert_array_equal(cautious.suggested, labels)
    np.testing.assert_array_equal(cautious.probabilities.argmax(axis=1), labels)

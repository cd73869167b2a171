"""`fill` makes no label up where the texts say nothing."""

import numpy as np
import pandas as pd
import pytest

from hf_lld import audit_labels
from tests import list_mistakes
from tests.cli.commands import read_csv, run
from tests.labels.exports import INPUTS
from tests.plain_mistakes import LABELS, ROWS, TEXTS


def filled(table, **options):
    return audit_labels(table, encoder=None, **options).apply(table, fill=True)


def test_nothing_is_filled_where_the_texts_are_no_better_than_chance(tmp_path, capsys):
    source = INPUTS / "fill_uninformed.csv"
    assert run("clean", source, "--output", tmp_path / "out.csv", "--encoder", "none", "--fill") == 0
    after = read_csv(tmp_path / "out.csv")
    assert [line["label"] for line in after] == [line["label"] for line in read_csv(source)]
    assert {line["label_source"] for line in after} == {"given"}
    assert "0 filled in. Left 40 rows blank: 40 because the texts predict" in capsys.readouterr().out


def test_a_text_that_is_empty_or_has_no_known_word_stays_blank(caplog):
    table = pd.DataFrame({"text": [*TEXTS, " ", "zebra!", "good1 good2 zebra"], "label": [*LABELS, "", "", ""]})
    after = filled(table)[ROWS:]
    assert after["label"].tolist() == ["", "", "good"]
    assert after["label_source"].tolist() == ["given", "given", "filled"]
    assert "Left 2 rows blank: 1 without text; 1 with no word that a labelled text has." in caplog.text


def test_pairs_that_the_audit_cannot_judge_stay_blank(caplog):
    generator = np.random.default_rng(0)
    # Half of the pairs give their class away, and the rest say nothing.
    hints = np.where(generator.random(ROWS) < 0.5, LABELS, "perhaps")
    premises = [f"{hint} w{word}" for hint, word in zip(hints, generator.integers(20, size=ROWS), strict=True)]
    hypotheses = [f"so w{word}" for word in generator.integers(20, size=ROWS)]
    table = pd.DataFrame({"premise": premises, "hypothesis": hypotheses, "label": [*LABELS[:-20], *[""] * 20]})
    audit = audit_labels(table, encoder=None)
    assert audit.estimate.finding == "blind"
    assert audit.apply(table, fill=True)["label"].tolist() == table["label"].tolist()
    assert "20 because the labels follow something that the audit cannot see" in caplog.text


def test_a_second_opinion_fills_its_own_rows():
    table = pd.read_csv(INPUTS / "fill_uninformed.csv")
    table["model"] = table["label"]
    rows = table.index[table["label"].isna()]
    table.loc[rows[:10], "model"] = "billing"
    after = filled(table, second_opinion="model").loc[rows, "label"]
    assert after.fillna("").tolist() == ["billing"] * 10 + [""] * 30


@pytest.mark.parametrize("are_right", [True, False])
def test_reviews_of_unlabelled_rows_count_as_far_as_the_texts_predict_them(are_right):
    table = pd.DataFrame({"text": TEXTS, "label": [*LABELS[:3], *[""] * (ROWS - 3)]})
    said = LABELS if are_right else np.random.default_rng(0).permutation(LABELS)
    after = filled(table, reviewed={row: said[row] for row in range(3, 80)})
    assert after["label"][80:].tolist() == (LABELS[80:] if are_right else [""] * (ROWS - 80))


@pytest.mark.parametrize("is_learnable", [True, False])
def test_tags_are_filled_only_if_some_can_be_learned(is_learnable):
    tags = list_mistakes.TRUE_TAGS if is_learnable else list_mistakes.TRUE_TAGS[::-1]
    after = filled(pd.DataFrame({"text": list_mistakes.TEXTS, "label": [*tags[:-20], *[None] * 20]}))
    assert after["label"][-20:].tolist() == (tags[-20:] if is_learnable else [None] * 20)


def test_a_review_of_an_unlabelled_row_counts_as_added_and_not_as_changed(tmp_path, capsys):
    data, reviewed = tmp_path / "in.csv", tmp_path / "reviewed.csv"
    pd.DataFrame({"text": TEXTS, "label": [*LABELS[:-10], *[None] * 10]}).to_csv(data, index=False)
    pd.DataFrame({"text": TEXTS[-3:], "reviewed_label": LABELS[-3:]}).to_csv(reviewed, index=False)
    flags = ["--reviewed", reviewed, "--encoder", "none", "--fill"]
    assert run("clean", data, "--output", tmp_path / "out.csv", *flags) == 0
    assert "with 0 labels changed, 3 added by reviews and 7 filled in." in capsys.readouterr().out

"""`audit --fail-above` passes only what reviews have shown to be under the limit."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from hf_lld import audit_labels
from hf_lld.audit.review.gate import Outcome, check_limit
from tests.cli.commands import run
from tests.clusters import clusters
from tests.tiny import flipped

RULE_ERRORS = Path(__file__).parent / "inputs" / "gate_rule_errors.csv"


def test_errors_that_the_texts_do_not_show_neither_pass_nor_hide_from_reviews(tmp_path, capsys):
    command = ["audit", RULE_ERRORS, "--encoder", "none", "--output-dir"]
    assert run(*command, tmp_path / "first", "--fail-above", 30) == 1 and "0.3 for 30%" in capsys.readouterr().err
    assert run(*command, tmp_path / "first", "--fail-above", 0.3) == 4
    assert "review about the next" in capsys.readouterr().out

    queue = pd.read_csv(tmp_path / "first" / "queue.csv")[:200]
    queue.assign(reviewed_label=pd.read_csv(RULE_ERRORS).gold[queue.row].to_numpy()).to_csv(tmp_path / "reviewed.csv")
    for limit, status in {0.3: 3, 0.6: 0}.items():
        flags = ["--fail-above", limit, "--reviewed", tmp_path / "reviewed.csv"]
        assert run(*command, tmp_path / str(limit), *flags) == status
        assert (tmp_path / str(limit) / "summary.json").exists()


@pytest.mark.parametrize("limit", [0.3, 0.1, 0.03])
def test_right_labels_pass_after_as_many_reviews_as_it_asked_for(limit):
    vectors, truth = clusters([500, 500], spread=2)
    audit = audit_labels(vectors, truth)
    outcome, message = check_limit(audit, limit)
    assert outcome == Outcome.UNKNOWN
    rows = audit.measuring_queue.item[: int(re.search(r"next (\d+) rows", message)[1])]
    assert check_limit(audit.with_reviews({row: truth[row] for row in rows}), limit).outcome == Outcome.UNDER
    assert check_limit(audit.with_reviews({row: truth[row] for row in rows[:-10]}), limit).outcome == Outcome.UNKNOWN


def test_random_errors_fail_without_reviews_and_shuffled_labels_cannot_be_told():
    vectors, truth = clusters([500, 500])
    assert check_limit(audit_labels(vectors, flipped(truth, 0.3)), 0.1).outcome == Outcome.OVER
    shuffled = np.random.default_rng(0).permutation(truth)
    assert check_limit(audit_labels(vectors, shuffled), 0.1).outcome == Outcome.UNKNOWN


def test_no_range_is_worded_before_a_review():
    vectors, truth = clusters([500, 500], spread=2)
    for labels in (truth, flipped(truth, 0.3)):
        assert not re.search(r"% to \d", str(audit_labels(vectors, labels)))

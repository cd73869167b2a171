"""The class shares that a user gives, beside the other things that they may say."""

import json

import numpy as np
import pytest

from hf_lld import audit_labels
from hf_lld.audit.options import Expectations
from tests.clusters import clusters
from tests.tiny import topic_texts


@pytest.mark.parametrize("shares", ["equal", [1, 1, 1], {0: 1, 1: 1, 2: 1}, {0: 1, 1: 1, 2: 1, "new": 1}])
@pytest.mark.parametrize("data", [clusters([300, 300, 300], spread=1), topic_texts(300, 3)], ids=["vectors", "words"])
def test_a_class_that_a_review_adds_does_not_make_right_shares_look_wrong(data, shares, tmp_path):
    texts, labels = data
    audit = audit_labels(texts, labels, encoder=None, class_shares=shares, reviewed={0: "new"})
    assert audit.summary["finding"] == "undecided"
    assert np.flatnonzero(audit.flagged).tolist() == [0]

    audit.save(tmp_path)
    _, saved_shares = json.loads((tmp_path / "summary.json").read_text())["flags"]
    again = audit_labels(texts, labels, encoder=None, class_shares=saved_shares, reviewed={0: "new"})
    np.testing.assert_array_equal(again.scores, audit.scores)


def test_the_commands_after_a_review_keep_the_choice_of_errors_beside_the_shares():
    flags = Expectations(errors="guess", class_shares="equal").flags(["a", "b"])
    assert flags == ["--class-shares", "a=0.5,b=0.5", "--errors", "guess"]

import operator

import numpy as np
import pytest

from hf_lld import audit_labels
from hf_lld.audit.api import run_audit
from hf_lld.audit.evidence.evidence import Evidence, Vectors
from hf_lld.audit.evidence.source import Source
from hf_lld.audit.policy import LIMITS, Policy
from hf_lld.labels.texts import LabelledTexts
from tests.clusters import clusters, rule_labelled
from tests.tiny import flipped

NEEDS = {">=": operator.ge, ">": operator.gt, "<=": operator.le, "<": operator.lt}


@pytest.mark.parametrize(("shuffled", "finding"), [(False, "drift"), (True, "uninformed")])
def test_the_summary_records_each_check(shuffled, finding):
    vectors, labels, _ = rule_labelled(rows=600)
    summary = audit_labels(vectors, np.random.default_rng(0).permutation(labels) if shuffled else labels).summary
    assert (summary["finding"], summary["evidence"]) == (finding, ["vectors"])
    for check in summary["decision"]:
        assert check["name"] in LIMITS
        assert check["passed"] == NEEDS[check["needs"]](check["value"], check["limit"])
    assert next(check for check in summary["decision"] if check["name"] == "signal")["passed"] != shuffled


def test_a_new_kind_of_evidence_needs_only_a_place_in_the_list():
    vectors, truth = clusters([200, 200], spread=0)
    rows = LabelledTexts.of(None, flipped(truth, 0.2), ["0", "1"])

    class OracleSource(Source):
        name = "oracle"

        def __init__(self, ids):
            self.ids = ids

        def class_scores(self, targets):
            return [np.eye(2, dtype=np.float32)[self.ids] + np.random.default_rng(0).normal(0, 0.2, (400, 2))]

    class Oracle(Evidence):
        def text_source(self, data, copies):
            return OracleSource([data.classes.index(str(label)) for label in truth[copies.first_rows]])

    audit = run_audit(rows, encoder=None, own_evidence=[Vectors.of_user(vectors, rows), Oracle()])
    assert audit.summary["evidence"] == ["vectors", "oracle"]
    assert np.mean(audit.suggested == truth) > 0.95


@pytest.mark.parametrize(("mended", "broken", "trust"), [(0, 0, 0), (4, 3, 0), (7, 2, 2 / 3), (17, 5, 1)])
def test_reviews_spread_only_once_they_mend_a_standard_error_more_than_they_break(mended, broken, trust):
    is_mended = np.arange(mended + broken) < mended
    assert Policy().review_trust(is_mended, ~is_mended) == pytest.approx(trust)

"""Setting aside the predictions of a model that was trained on the audited rows. It vouches for every wrong label."""

import logging
from collections.abc import Sequence

import numpy as np

from hf_lld.audit.evidence.evidence import Evidence, Predictions
from hf_lld.audit.fitting import FittedAudit, fit_audit
from hf_lld.audit.options import Expectations
from hf_lld.audit.policy import Policy
from hf_lld.audit.review.queue import MIN_SAMPLE
from hf_lld.labels.texts import LabelledTexts

logger = logging.getLogger(__name__)


def fit_without_memorised(data: LabelledTexts, evidence: Sequence[Evidence], expectations: Expectations) -> FittedAudit:
    """Fit the audit, but leave out any predictions that repeat the very labels that the other evidence finds wrong."""
    others = [each for each in evidence if not isinstance(each, Predictions)]
    if not others or len(others) == len(evidence):
        return fit_audit(data, evidence, expectations)
    without = fit_audit(data, others, expectations)
    kept = [each for each in evidence if not (isinstance(each, Predictions) and _is_memorised(each, without, data))]
    if len(kept) == len(others):
        return without
    return fit_audit(data, kept, expectations)


def _is_memorised(predictions: Predictions, without: FittedAudit, data: LabelledTexts) -> bool:
    """Say whether the predictions agree with too many of the labels that an audit `without` them would change."""
    cautious = without.fits.cautious
    is_labelled = data.given >= 0
    changed = {"vouched_errors": is_labelled & (cautious.suggested(cautious.estimate.probabilities) != data.given)}
    if without.pattern is not None:
        changed["vouched_pattern"] = is_labelled & (without.pattern.proposed != without.pattern.without)
    agrees = predictions.predicted_classes(data) == data.given
    for check, is_changed in changed.items():
        if np.count_nonzero(is_changed) >= MIN_SAMPLE and not Policy().check(check, agrees[is_changed].mean()):
            logger.warning(
                f"The audit does not use {predictions.name}: they agree with {agrees[is_changed].mean():.0%} of the "
                f"{is_changed.sum():,} labels that look wrong without them, as do those of a model that was trained "
                "on these rows. Pass out-of-fold predictions."
            )
            return True
    return False

"""The judge of several annotators' answers. The labels that it judges are their majorities."""

from dataclasses import dataclass, replace

import numpy as np

from hf_lld.audit.channels import LEAST_PROBABILITY, normalised
from hf_lld.audit.class_judge import ClassJudge
from hf_lld.audit.crowd_model import fit_crowd, totals
from hf_lld.audit.judging import Finding
from hf_lld.audit.opinion import Opinion, doubts
from hf_lld.labels.annotations import Annotations

# With this many texts that have several answers, or half of all, agreement measures the errors.
ENOUGH_OVERLAP = 30
# A majority is disputed if it is wrong with this probability.
DISPUTED = 0.2
# The clusters are too sure to be weighed against a good annotator, so the views have this share in the testimony.
BY_VIEWS = 0.3


def is_cross_checked(answers: Annotations) -> bool:
    """Whether annotators can be compared with each other, and not only with the texts."""
    return answers.overlap >= min(ENOUGH_OVERLAP, len(np.unique(answers.item)) / 2)


@dataclass(frozen=True)
class CrowdJudge(ClassJudge):
    """The `judgement` of the majorities is the text's testimony, beside the annotators' `answers`."""

    answers: Annotations

    def opinion(self) -> Opinion:
        return self._weighed(np.full(len(self.labels), -1))

    def corrected(self, opinion: Opinion, sampled: np.ndarray) -> Opinion:
        weighed = self._weighed(sampled)
        # A correction by topic would fit chance where the texts say nothing of the labels.
        if self.judgement.finding in (Finding.BLIND, Finding.UNINFORMED):
            return replace(weighed, suspicions=None)
        return super().corrected(weighed, sampled)

    def _weighed(self, known: np.ndarray) -> Opinion:
        by_text, found, labels, answers = super().opinion(), self.judgement, self.labels, self.answers
        testimony = found.believed
        if found.finding == Finding.DRIFT:
            testimony = normalised(found.clusters ** (1 - BY_VIEWS) * found.beliefs**BY_VIEWS)
        # The texts say nothing of a class that they cannot confirm.
        shares = normalised(np.bincount(answers.label, minlength=len(found.channel)) + 0.5).astype(np.float32)
        is_unseen = found.unconfirmed | (np.bincount(labels[labels >= 0], minlength=len(shares)) == 0)
        beliefs = normalised(np.where(is_unseen, shares, testimony) + LEAST_PROBABILITY)[self.groups]
        fit = fit_crowd(answers, beliefs, found.channel, known, text_weight=float(found.finding != Finding.BLIND))
        probabilities, suspicions = fit.believed, fit.suspected

        dissent = np.bincount(answers.item, answers.label != labels[answers.item], len(labels))
        spared = np.flatnonzero((labels >= 0) & found.unconfirmed[labels] & (dissent == 0))
        probabilities[spared] = np.arange(len(shares)) == labels[spared, None]
        is_alone = np.bincount(answers.item, minlength=len(labels)) == 1
        suspicions[is_alone] = (suspicions[is_alone] + found.suspicions[is_alone]) / 2
        labelled = np.flatnonzero(labels >= 0)
        channel = totals(labels[labelled], len(shares), labelled, probabilities).T + np.eye(len(shares))
        return replace(
            by_text,
            probabilities=probabilities,
            suspicions=suspicions,
            channel=normalised(channel),
            disputed=(doubts(probabilities, labels) > DISPUTED) | (is_alone & by_text.disputed),
            finding=Finding.CROWD if is_cross_checked(answers) else found.finding,
        )

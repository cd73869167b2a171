"""The judge of one class a text."""

from dataclasses import dataclass, replace

import numpy as np

from hf_lld.audit.channels import posterior
from hf_lld.audit.correction import corrected_posterior
from hf_lld.audit.judging import Finding, Judgement
from hf_lld.audit.opinion import Opinion, doubts
from hf_lld.audit.sources.source import Source

# Texts that were found to be of no use count again only if reviews overturn this share of the disputed labels.
OVERTURNED_SHARE = 0.45


@dataclass(frozen=True)
class ClassJudge:
    """A `judgement`, and the arguments of `judge` that it came from."""

    sources: list[Source]
    groups: np.ndarray
    labels: np.ndarray
    judgement: Judgement

    def opinion(self) -> Opinion:
        found, groups, labels = self.judgement, self.groups, self.labels
        probabilities = posterior(found.believed[groups], labels, found.channel)
        disputed = (labels >= 0) & (found.clusters.argmax(axis=1)[groups] != labels)
        return Opinion(probabilities, found.suspicions, found.channel, disputed, found.unconfirmed, found.finding)

    def corrected(self, opinion: Opinion, sampled: np.ndarray) -> Opinion:
        labels = self.labels
        if opinion.finding in (Finding.BLIND, Finding.UNINFORMED):
            is_overturned = (sampled != labels)[opinion.disputed & (sampled >= 0)]
            if is_overturned.sum() < OVERTURNED_SHARE * len(is_overturned):
                return opinion
        corrected = corrected_posterior(
            self.sources, self.groups, labels, self.judgement, opinion.probabilities, sampled
        )
        # Even a review seldom meets a class so rare, and must not relabel it away.
        spared = np.flatnonzero((labels >= 0) & opinion.unconfirmed[labels])
        spared = spared[~np.isin(labels[spared], labels[(sampled >= 0) & (sampled != labels)])]
        corrected[spared] = opinion.probabilities[spared]
        return replace(opinion, probabilities=corrected, suspicions=None)

    def suggested(self, probabilities: np.ndarray) -> np.ndarray:
        is_given = np.arange(probabilities.shape[1]) == self.labels[:, None]
        is_open = (self.labels < 0) | (doubts(probabilities, self.labels) > 0.5) | (probabilities < 0).any(axis=1)
        return np.where(is_open, np.where(is_given, -1, probabilities).argmax(axis=1), self.labels)

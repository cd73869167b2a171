"""Which unlabelled rows may get their suggestion as a label."""

from dataclasses import dataclass
from itertools import compress

import numpy as np
from scipy.special import rel_entr

from hf_lld.audit.evidence.tfidf import TfidfSource, words_of
from hf_lld.audit.policy import LIMITS, Finding
from hf_lld.audit.result import AuditResult
from hf_lld.labels.kinds.words import WordTask
from hf_lld.wording import counted

_NO_TEXT = "without text"
_NO_KNOWN_WORD = "with no word that a labelled text has"
_UNINFORMED = "because the texts predict the labels no better than chance"
_BLIND = "because the labels follow something that the audit cannot see"
_CHECKS_FOR_BLINDNESS = {"readable", "pair_confidence", "predictability"}


@dataclass(frozen=True)
class Filling:
    """
    Attributes:
        rows: Marks the rows that get their suggestion.
        left_blank: How many others have no label, by the reason.
    """

    rows: np.ndarray
    left_blank: dict[str, int]

    @property
    def notice(self) -> str:
        """What was left blank and why, or nothing."""
        if not self.left_blank:
            return ""
        total = counted(sum(self.left_blank.values()), "row")
        reasons = "; ".join(f"{count:,} {reason}" for reason, count in self.left_blank.items())
        return f"Left {total} blank: {reasons}. Review such rows, or add a second opinion."


def filling_of(audit: AuditResult, fill: bool) -> Filling:
    """If the user asked to `fill`, the unlabelled rows of which their text or a second opinion says something."""
    data = audit.data
    if not fill:
        return Filling(np.zeros(len(data), dtype=bool), {})
    rows = ~(data.is_labelled | data.is_reviewed | data.dropped)
    if not rows.any():
        return Filling(rows, {})
    every_row = np.ones(len(data), dtype=bool)
    causes = {
        _NO_TEXT: _lacks_text(audit),
        _UNINFORMED: every_row & _is_uninformed(audit),
        _BLIND: every_row & _is_blind(audit),
        _NO_KNOWN_WORD: _lacks_known_word(audit),
    }
    left_blank = {}
    for reason, applies in causes.items():
        unsupported = rows & applies & (data.opinions < 0)
        if unsupported.any():
            left_blank[reason] = int(unsupported.sum())
        rows &= ~unsupported
    return Filling(rows, left_blank)


def _lacks_text(audit: AuditResult) -> np.ndarray:
    if audit.texts is None:
        return np.zeros(len(audit), dtype=bool)
    return np.array([not text.strip() for text in audit.texts])


def _lacks_known_word(audit: AuditResult) -> np.ndarray:
    """Where words are the only evidence, such a text would get the commonest class."""
    data = audit.data
    has_other_evidence = set(audit.source_names) - {TfidfSource.name}
    if has_other_evidence or isinstance(data.task, WordTask):
        return np.zeros(len(data), dtype=bool)
    teaches = data.is_labelled | data.is_reviewed | (data.opinions >= 0)
    known = {word for text in compress(data.texts, teaches) for word in words_of(text)}
    lacks = np.zeros(len(data), dtype=bool)
    lacks[~teaches] = [known.isdisjoint(words_of(text)) for text in compress(data.texts, ~teaches)]
    return lacks


def _is_uninformed(audit: AuditResult) -> bool:
    if audit.data.task.marks_name:
        return bool(audit.estimate.unconfirmed.all())
    has_no_signal = audit.estimate.finding == Finding.UNINFORMED or "signal" in _failed_checks(audit)
    return has_no_signal and not _reviews_inform(audit)


def _is_blind(audit: AuditResult) -> bool:
    return audit.estimate.finding == Finding.BLIND or bool(_CHECKS_FOR_BLINDNESS & _failed_checks(audit))


def _failed_checks(audit: AuditResult) -> set[str]:
    """The finding `annotators` hides what these say of the texts."""
    return {check.name for check in audit.decision if not check.passed}


def _reviews_inform(audit: AuditResult) -> bool:
    """The finding counts only the given labels, but reviews of unlabelled rows teach the suggestions too.

    Their signal is the log-likelihood that the suggestions expect to gain over the class shares, on the known rows.
    """
    data = audit.data
    if not (data.is_reviewed & ~data.is_labelled).any():
        return False
    is_known = data.is_labelled | data.is_reviewed
    probabilities = audit.probabilities[~is_known]
    gain_a_row = rel_entr(probabilities, probabilities.mean(axis=0)).sum(axis=1).mean()
    return bool(gain_a_row * is_known.sum() >= LIMITS["signal"].limit)

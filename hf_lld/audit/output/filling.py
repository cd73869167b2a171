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
    """Which unlabelled rows get a label, and why the others do not.

    Attributes:
        rows: Marks the rows that get their suggestion.
        left_blank: How many others have no label, by the reason.
    """

    rows: np.ndarray
    left_blank: dict[str, int]

    @property
    def notice(self) -> str:
        """A sentence that says how many rows were left blank and why, or an empty one if none was."""
        if not self.left_blank:
            return ""
        total = counted(sum(self.left_blank.values()), "row")
        reasons = "; ".join(f"{count:,} {reason}" for reason, count in self.left_blank.items())
        return f"Left {total} blank: {reasons}. Review such rows, or add a second opinion."


def filling_of(audit: AuditResult, fill: bool) -> Filling:
    """Choose the unlabelled rows that get their suggestion, if the user asked to `fill` them.

    A row stays blank if its text says nothing of its class, unless it has a second opinion.
    """
    data = audit.data
    if not fill:
        return Filling(np.zeros(len(data), dtype=bool), {})
    rows = ~(data.is_labelled | data.is_reviewed | data.dropped)
    if not rows.any():
        return Filling(rows, {})
    causes = {
        _NO_TEXT: _lacks_text(audit),
        _UNINFORMED: np.full(len(data), _is_uninformed(audit)),
        _BLIND: np.full(len(data), _is_blind(audit)),
        _NO_KNOWN_WORD: _lacks_known_word(audit),
    }
    left_blank = {}
    for reason, applies in causes.items():
        unsupported = rows & applies & (data.opinions < 0)
        if unsupported.any():
            left_blank[reason] = int(np.count_nonzero(unsupported))
        rows &= ~unsupported
    return Filling(rows, left_blank)


def _lacks_text(audit: AuditResult) -> np.ndarray:
    """Mark the rows whose text is blank. None is marked if the rows are known only by their vectors."""
    if audit.texts is None:
        return np.zeros(len(audit), dtype=bool)
    return np.array([not text.strip() for text in audit.texts])


def _lacks_known_word(audit: AuditResult) -> np.ndarray:
    """Mark the unlabelled rows that share no word with any row that has a class, if words are the only evidence.

    Such a text would simply get the commonest class.
    """
    data = audit.data
    has_other_evidence = set(audit.source_names) - {TfidfSource.name}
    if has_other_evidence or isinstance(data.task, WordTask):
        return np.zeros(len(data), dtype=bool)
    has_class = data.is_labelled | data.is_reviewed | (data.opinions >= 0)
    known_words = {word for text in compress(data.texts, has_class) for word in words_of(text)}
    lacks = np.zeros(len(data), dtype=bool)
    lacks[~has_class] = [known_words.isdisjoint(words_of(text)) for text in compress(data.texts, ~has_class)]
    return lacks


def _is_uninformed(audit: AuditResult) -> bool:
    """Say whether the texts predict the labels no better than chance, so that a suggestion would be a mere guess."""
    if audit.data.task.marks_name:
        return bool(audit.estimate.unconfirmed.all())
    has_no_signal = audit.estimate.finding in (Finding.UNINFORMED, Finding.UNLABELLED)
    has_no_signal |= "signal" in _failed_checks(audit)
    return has_no_signal and not _reviews_inform(audit)


def _is_blind(audit: AuditResult) -> bool:
    """Say whether the labels follow something that the sources cannot see, such as a language that they cannot read."""
    return audit.estimate.finding == Finding.BLIND or bool(_CHECKS_FOR_BLINDNESS & _failed_checks(audit))


def _failed_checks(audit: AuditResult) -> set[str]:
    """Name the policy's checks that failed. The finding alone would not do, as `annotators` hides what they say."""
    return {check.name for check in audit.decision if not check.passed}


def _reviews_inform(audit: AuditResult) -> bool:
    """Say whether reviews of unlabelled rows have made the suggestions better than chance.

    The finding counts only the given labels, but such reviews teach the suggestions too. Their signal is the
    log-likelihood that the suggestions expect to gain over the class shares, on the known rows.
    """
    data = audit.data
    if not (data.is_reviewed & ~data.is_labelled).any():
        return False
    is_known = data.is_labelled | data.is_reviewed
    probabilities = audit.probabilities[~is_known]
    gain_a_row = rel_entr(probabilities, probabilities.mean(axis=0)).sum(axis=1).mean()
    return bool(gain_a_row * np.count_nonzero(is_known) >= LIMITS["signal"].limit)

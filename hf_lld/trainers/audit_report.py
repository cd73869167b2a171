"""What a trainer tells of its audit: the opening line, and the figures for the logs."""

from pathlib import Path

import numpy as np

from hf_lld.audit.api import LabelAudit
from hf_lld.audit.output.sentences import pattern_notes
from hf_lld.trainers.kinds.kind import LabelKind
from hf_lld.wording import counted

HEAD_START_NOTE = (
    "The model got a head start: its last layer was fitted to the audited labels before training. In a short run, "
    "that gives most of the gain. Set head_start=False to turn it off."
)


def opening_line(audit: LabelAudit, kind: LabelKind, folder: Path, has_head_start: bool) -> str:
    """Say in one line what the audit found, what training does with it, and in which `folder` to read more."""
    sentences = [audit.summary["headline"], *pattern_notes(audit, audit.summary)]
    if has_head_start:
        sentences.append(HEAD_START_NOTE)
    changes = counted(_count_corrected(audit, kind), audit.data.task.judged_unit.removesuffix("s"))
    junk = audit.summary["dropped_rows"]
    if junk:
        changes += f" and leaves out {counted(junk, 'row')} of junk"
    return f"hf_lld: {' '.join(sentences)} Training corrects {changes}. See {folder / 'report.html'}"


def logged_figures(audit: LabelAudit, kind: LabelKind) -> dict[str, float]:
    """Return the audit's main figures as numbers, which is all that some trackers take.

    The pattern's status is a 0 or a 1 under each name that it can have. An error rate that is unknown is left out.
    """
    summary = audit.summary
    figures = {"audit_flagged_rows": summary["flagged_rows"], "audit_corrected_rows": _count_corrected(audit, kind)}
    if summary["rate_is_known"]:
        figures["audit_error_rate"] = summary["estimated_noise_rate"]
    figures["audit_pattern_rows"] = summary["pattern"]["rows"]
    for status in ("unchecked", "confirmed", "rejected"):
        figures[f"audit_pattern_{status}"] = 1 if summary["pattern"]["status"] == status else 0
    return figures


def _count_corrected(audit: LabelAudit, kind: LabelKind) -> int:
    """Count the rows that training aims at another label than the given one."""
    return int(np.count_nonzero(kind.corrected_rows(audit)))

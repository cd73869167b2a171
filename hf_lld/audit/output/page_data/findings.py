"""What the page shows of a result. The page of `hf-lld review` gets this anew after each refit."""

from typing import Any

import numpy as np

from hf_lld.audit.checks.overlap import open_disputes
from hf_lld.audit.output.page_data.labels import queue_entries, review_entries
from hf_lld.audit.output.page_data.stopping import audit_stopping, comparison_stopping
from hf_lld.audit.output.sentences import pattern_notes, sample_notes
from hf_lld.audit.result import AuditResult
from hf_lld.audit.review.queue import Queue
from hf_lld.labels.texts import LabelledTexts


def audit_findings(audit: AuditResult, summary: dict[str, Any]) -> dict[str, Any]:
    """Gather an audit's findings. The lists under `rows` have an entry for each row."""
    data = audit.data
    is_disputed = open_disputes(audit)
    is_decided = np.isin(audit.copies, audit.copies[data.is_reviewed]) | data.dropped
    on_pattern = pattern_notes(audit, summary)
    on_progress = [note for note in sample_notes(audit) if note in summary["notes"]]
    other_notes = [note for note in summary["notes"] if note not in on_pattern + on_progress]
    return {
        **_common_findings(data, audit.review_queue),
        "summary": _summary_for_page(summary),
        # Without labels, the one note names commands that the page offers in its own way.
        "notes": other_notes if summary["labelled_rows"] else [],
        "patternNotes": on_pattern,
        "stopping": {**audit_stopping(summary), "notes": on_progress},
        "disputedRows": int(is_disputed.sum()),
        "pairCounts": _pair_counts(audit, is_disputed),
        "rows": {
            # Reviewed rows and their copies go last, since they would crowd the top.
            "ranking": np.lexsort((-audit.scores, is_decided)).tolist(),
            "scorePercent": np.rint(100 * audit.scores).astype(int).tolist(),
            "flagged": audit.flagged.astype(int).tolist(),
            "disputed": is_disputed.astype(int).tolist(),
            "suggested": data.task.ids(audit.suggested, data.classes),
            "alternative": data.task.ids(_offered_alternatives(audit), data.classes),
        },
    }


def comparison_findings(data: LabelledTexts, queue: Queue, summary: dict[str, Any]) -> dict[str, Any]:
    """Gather a comparison's findings, which say nothing of single rows."""
    return {
        **_common_findings(data, queue),
        "summary": summary,
        "notes": summary["notes"],
        "stopping": {**comparison_stopping(summary), "notes": []},
        "rows": {},
    }


def _common_findings(data: LabelledTexts, queue: Queue) -> dict[str, Any]:
    # A review may have added a class since the page was made, so the findings name their own.
    return {
        "classes": data.classes,
        "kinds": data.task.kinds(data.classes),
        "queue": queue_entries(queue),
        "reviews": review_entries(data),
    }


def _summary_for_page(summary: dict[str, Any]) -> dict[str, Any]:
    """Return the summary without unknown rates, and without the duplicates, which the page has among its rows."""
    shown = {key: value for key, value in summary.items() if key != "conflicting_duplicates"}
    if not summary["rate_is_known"]:
        # A rate of 0 would only mean "not known", so the page shows a dash.
        shown["classes"] = [{**record, "estimated_noise_rate": None} for record in summary["classes"]]
    return shown


def _offered_alternatives(audit: AuditResult) -> np.ndarray:
    """Return the alternatives, or none while there are too few labels for a guess to mean anything."""
    data = audit.data
    if data.is_labelled.any() or data.is_reviewed.sum() >= len(data.classes):
        return audit.alternatives
    return np.full_like(audit.alternatives, -1)


def _pair_counts(audit: AuditResult, is_disputed: np.ndarray) -> list[tuple[str | None, str | None, int]]:
    """Count how often each given class or type meets each likelier one. `None` stands for no entity."""
    task = audit.data.task
    likelier_classes = np.where(task.for_items(is_disputed), audit.alternatives, audit.suggested)
    given = task.marks(audit.given)
    likelier = task.marks(np.where(audit.given >= 0, likelier_classes, -1))
    added = likelier.kind[likelier.kinds_in(given) < 0]
    before = np.append(given.kind, np.full(len(added), -1))
    after = np.append(given.kinds_in(likelier), added)
    pairs, counts = np.unique(np.column_stack([before, after]), axis=0, return_counts=True)
    names = [*task.kinds(audit.data.classes), None]
    return [
        (names[first], names[second], count)
        for (first, second), count in zip(pairs.tolist(), counts.tolist(), strict=True)
    ]

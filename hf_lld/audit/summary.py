"""An audit's findings about the data set as a whole."""

from collections import Counter, defaultdict
from typing import TYPE_CHECKING, Any

import numpy as np

from hf_lld.wording import counted, listed

if TYPE_CHECKING:
    from hf_lld.audit.result import LabelAudit

FORMAT_VERSION = 1
MOST_CONFUSED_PAIRS = 20
FEW_ROWS_PER_CLASS = 25


def summarise(audit: "LabelAudit") -> dict[str, Any]:
    """The content of `summary.json`."""
    labelled = np.flatnonzero(audit.given >= 0)
    given, flagged, classes = audit.given[labelled], audit.flagged, audit.classes
    wrong = (1 - audit.probabilities[labelled, given].astype(np.float64)).clip(0, 1)
    rows, errors, flags = (np.bincount(given, weights, len(classes)) for weights in (None, wrong, flagged[labelled]))
    pairs = Counter(zip(audit.given[flagged].tolist(), audit.suggested[flagged].tolist(), strict=True))
    measured = audit._error_rate
    return {
        "format_version": FORMAT_VERSION,
        "source": None,
        "flags": [],
        "rows": len(audit),
        "labelled_rows": len(labelled),
        "unlabelled_rows": len(audit) - len(labelled),
        "reviewed_rows": int((audit.reviewed >= 0).sum()),
        "flagged_rows": int(flagged.sum()),
        "encoder": audit.encoder,
        "estimated_noise_rate": round(measured.estimate if measured else float(wrong.mean()), 4),
        "noise_rate_interval": [round(measured.low, 4), round(measured.high, 4)] if measured else None,
        "notes": _notes(audit, rows),
        "classes": [
            {
                "label": name,
                "rows": int(rows[position]),
                "flagged_rows": int(flags[position]),
                "estimated_noise_rate": round(float(errors[position] / max(rows[position], 1)), 4),
            }
            for position, name in enumerate(classes)
        ],
        "confused_pairs": [
            {"label": classes[label], "suggested_label": classes[suggested], "rows": count}
            for (label, suggested), count in sorted(pairs.items(), key=lambda pair: (-pair[1], pair[0]))
        ][:MOST_CONFUSED_PAIRS],
        "conflicting_duplicates": _conflicting_duplicates(audit, labelled),
    }


def _notes(audit: "LabelAudit", class_rows: np.ndarray) -> list[str]:
    notes = []
    if audit._error_rate is None:
        notes.append(
            "Systematic errors, such as those of a rule or of an annotator's habit, cannot be counted without "
            "reviewed rows, so the true rate may be far higher. The ranking still helps to find them: review about "
            "200 rows in report.html and pass the exported file with --reviewed."
        )
    elif not audit._error_rate.representative:
        notes.append(
            "Few of the less suspect rows were reviewed, so the error rate is uncertain. Follow the review queue, "
            "which mixes in random rows."
        )
    unconfirmed = [
        name for name, marked in zip(audit.classes, audit._unconfirmed & (class_rows > 0), strict=True) if marked
    ]
    if not audit._informed:
        notes.append(
            "The texts predict these labels no better than chance, so no label can be judged. "
            "Add rows, or try an encoder for their language."
        )
    elif unconfirmed:
        notes.append(f"Too rare or too hard to judge, and so left as labelled: {listed(unconfirmed)}.")
    if audit._informed and class_rows.sum() < FEW_ROWS_PER_CLASS * np.count_nonzero(class_rows):
        notes.append(f"With {counted(int(class_rows.sum()), 'labelled row')}, all of these figures are rough.")
    return notes


def _conflicting_duplicates(audit: "LabelAudit", labelled: np.ndarray) -> list[dict[str, Any]]:
    groups, given = audit._groups[labelled], audit.given[labelled]
    some_label = np.empty(groups.max() + 1, dtype=given.dtype)
    some_label[groups] = given
    rows_of: dict[int, list[int]] = defaultdict(list)
    for row in labelled[np.isin(groups, groups[given != some_label[groups]])].tolist():
        rows_of[audit._groups[row]].append(row)
    return [
        {
            "text": "" if audit.texts is None else audit.texts[rows[0]],
            "rows": rows,
            "labels": dict(Counter(audit.classes[audit.given[row]] for row in rows).most_common()),
        }
        for rows in sorted(rows_of.values(), key=len, reverse=True)
    ]

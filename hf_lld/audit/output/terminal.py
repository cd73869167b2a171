"""An audit at a glance: a short line for each finding."""

from textwrap import shorten
from typing import Any

from hf_lld.audit.pattern import Status
from hf_lld.audit.result import AuditResult
from hf_lld.wording import counted, listed

LONGEST_EXAMPLE = 80


def check_counts(audit: AuditResult) -> dict[str, Any]:
    """What `summary.json` says of stray rows, duplicates and any test set."""
    counts: dict[str, Any] = {
        "outlier_rows": int(audit.outliers.is_outlier.sum()),
        "duplicate_rows": int((audit.duplicate_of >= 0).sum()),
    }
    if (test := audit.test) is not None and test.train_rows is not None:
        counts["test"] = {"rows": len(test), "copied_rows": int((test.train_rows >= 0).sum())}
    return counts


def summary_lines(summary: dict[str, Any]) -> list[str]:
    """The labels first, and then each check that found something."""
    flagged = f"Flagged {summary['flagged_rows']:,} of {summary['labelled_rows']:,} labelled rows."
    lines = [flagged, summary["headline"], *summary["notes"]]
    if pairs := summary["merge_candidates"]:
        example = " and ".join(listed([name]) for name in pairs[0]["labels"])
        others = f", and {counted(len(pairs) - 1, 'more pair')}" if pairs[1:] else ""
        lines.append(f"Overlapping classes: {example}{others}.")
    if strays := summary["outlier_rows"]:
        lines.append(f"Stray: {counted(strays, 'row')} unlike the others.")
    if copies := summary["duplicate_rows"]:
        lines.append(f"Duplicates: {counted(copies, 'row')} the same as an earlier one, or nearly.")
    if test := summary.get("test"):
        copied = f"{test['copied_rows']:,} of {counted(test['rows'], 'row')}"
        lines.append(f"Test set: {copied} the same as a training row, or nearly.")
    return lines


def example_lines(summary: dict[str, Any]) -> list[str]:
    """Show the example rows of a pattern that is still unchecked. They quote texts, so no model card gets them."""
    pattern = summary["pattern"]
    if pattern["status"] != Status.UNCHECKED:
        return []
    lines = ["Examples of the pattern:"]
    for example in pattern["examples"]:
        text = repr(shorten(example["text"], LONGEST_EXAMPLE, placeholder=" ..."))
        if isinstance(example["label"], str):
            text += f" is labelled {listed([example['label']])}, and looks like {listed([example['suggested_label']])}"
        lines.append(f"  Row {example['row']}: {text}")
    return lines

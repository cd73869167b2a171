"""An audit at a glance: a short line for each finding."""

from textwrap import shorten
from typing import Any

from hf_lld.audit.pattern import Status
from hf_lld.wording import counted, listed

LONGEST_EXAMPLE = 80


def summary_lines(summary: dict[str, Any]) -> list[str]:
    """Write what the summary says of the labels, and then a line for each check that found something."""
    flagged = f"Flagged {summary['flagged_rows']:,} of {summary['labelled_rows']:,} labelled rows as probably wrong."
    lines = [summary["headline"], *summary["notes"]]
    if summary["labelled_rows"]:
        lines.insert(0, flagged)
    if summary["merge_candidates"]:
        first, *others = summary["merge_candidates"]
        example = " and ".join(listed([name]) for name in first["labels"])
        more = f" The report lists {counted(len(others), 'more such pair')}." if others else ""
        lines.append(f"The classes {example} are often confused with each other, so they may overlap.{more}")
    if summary["outlier_rows"]:
        lines.append(f"Found {counted(summary['outlier_rows'], 'stray row')} whose text is unlike the others.")
    if summary["duplicate_rows"]:
        duplicates = counted(summary["duplicate_rows"], "row")
        lines.append(f"Found {duplicates} whose text copies or nearly copies an earlier row.")
    test = summary.get("test")
    if test:
        copied = f"{test['copied_rows']:,} of {counted(test['rows'], 'test row')}"
        lines.append(f"In {copied}, the text copies or nearly copies a training row.")
    return lines


def example_lines(summary: dict[str, Any]) -> list[str]:
    """Show the example rows of a pattern that is still unchecked. They quote texts, so no model card gets them."""
    pattern = summary["pattern"]
    if pattern["status"] != Status.UNCHECKED:
        return []
    lines = ["Examples of the pattern:"]
    for example in pattern["examples"]:
        text = repr(shorten(example["text"], LONGEST_EXAMPLE, placeholder=" ..."))
        # A list of tags would be too long for the line.
        if isinstance(example["label"], str):
            text += f" is labelled {listed([example['label']])}, and looks like {listed([example['suggested_label']])}"
        lines.append(f"  Row {example['row']}: {text}")
    return lines

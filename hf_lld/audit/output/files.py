"""The files of an audit."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from hf_lld.audit.inputs import classes_with_shares
from hf_lld.audit.output.annotators import annotator_columns
from hf_lld.audit.output.next_steps import next_steps
from hf_lld.audit.output.report import render_report
from hf_lld.audit.output.tables import issue_columns, queue_columns
from hf_lld.audit.result import AuditResult
from hf_lld.io.storage import PathLike, atomic_files, write_json, write_text
from hf_lld.io.table_writing import write_table

# An audit writes each of these files only if its summary has that key.
_OPTIONAL_FILES = {"annotators": "annotators.csv", "test": "test/issues.csv"}


def save_audit(
    audit: AuditResult,
    summary: dict[str, Any],
    folder: PathLike,
    source: str | None = None,
    flags: Sequence[str] = (),
    *,
    final_folder: PathLike | None = None,
    training_flags: Sequence[str] = (),
) -> None:
    """Write an audit's tables, page and summary into a folder, in place of those of any earlier audit there.

    The last four arguments serve the commands that the page suggests.

    Args:
        audit: What to write.
        summary: Its summary.
        folder: Where to write it.
        source: The data's path or Hub id. By default it is where the audited rows were read from, if anywhere.
        flags: The flags that read that data.
        final_folder: The folder that the files will be moved to, if they are not to stay in `folder`.
        training_flags: Further flags for `train`.
    """
    origin = audit.data.origin
    if source is None and origin is not None and origin.is_stored:
        source = origin.table.source
        flags = origin.options.flags()
    flags = [*flags, *audit.expectations.flags(classes_with_shares(audit.expectations, audit.data))]
    steps = next_steps(
        source, flags, audit.encoder, final_folder or folder, training_flags, fill=not summary["labelled_rows"]
    )
    page = render_report(audit, summary, source, steps)
    with atomic_files(folder, last="summary.json", outdated=_earlier_optional_files(Path(folder))) as staging:
        write_table(staging / "issues.csv", issue_columns(audit), for_excel=True)
        write_table(staging / "queue.csv", queue_columns(audit), for_excel=True)
        if summary.get("annotators"):
            write_table(staging / "annotators.csv", annotator_columns(summary["annotators"]), for_excel=True)
        if audit.test is not None:
            write_table(staging / "test" / "issues.csv", issue_columns(audit.test), for_excel=True)
        write_text(staging / "report.html", page)
        write_json(staging / "summary.json", {**summary, "source": source, "flags": flags})


def _earlier_optional_files(folder: Path) -> list[str]:
    """List the files that an earlier audit in the folder wrote and the next may not. Any others are the user's."""
    try:
        summary = dict(json.loads((folder / "summary.json").read_bytes()))
    except (OSError, ValueError, TypeError):
        return []
    return [name for key, name in _OPTIONAL_FILES.items() if key in summary]

"""The files of an audit."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from hf_lld.audit.output.annotators import annotator_columns
from hf_lld.audit.output.next_steps import next_steps
from hf_lld.audit.output.report import render_report
from hf_lld.audit.output.tables import issue_columns, queue_columns
from hf_lld.audit.result import AuditResult
from hf_lld.io.storage import PathLike, atomic_files, write_json, write_text
from hf_lld.io.table_writing import write_table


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
    """What [`LabelAudit.save`] does.

    For the commands that the page shows, `train` also gives its own flags and the folder that the files will move to.
    """
    if source is None and (origin := audit.data.origin) and origin.is_stored:
        source, flags = origin.table.source, origin.options.flags()
    flags = [*flags, *audit.expectations.flags(audit.classes)]
    page = render_report(
        audit, summary, source, next_steps(source, flags, audit.encoder, final_folder or folder, training_flags)
    )
    with atomic_files(folder, last="summary.json", outdated=_optional_files(Path(folder))) as staging:
        write_table(staging / "issues.csv", issue_columns(audit), for_excel=True)
        write_table(staging / "queue.csv", queue_columns(audit), for_excel=True)
        if annotators := summary.get("annotators"):
            write_table(staging / "annotators.csv", annotator_columns(annotators), for_excel=True)
        if audit.test is not None:
            write_table(staging / "test" / "issues.csv", issue_columns(audit.test), for_excel=True)
        write_text(staging / "report.html", page)
        write_json(staging / "summary.json", {**summary, "source": source, "flags": list(flags)})


def _optional_files(folder: Path) -> list[str]:
    """List the files that an earlier audit in the folder wrote and the next may not. Any others are the user's."""
    try:
        summary = dict(json.loads((folder / "summary.json").read_bytes()))
    except (OSError, ValueError, TypeError):
        return []
    return [name for key, name in {"annotators": "annotators.csv", "test": "test/issues.csv"}.items() if key in summary]

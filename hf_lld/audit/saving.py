"""The files of an audit."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from hf_lld.audit.report import render_report
from hf_lld.io.cells import cell_text
from hf_lld.io.storage import PathLike, atomic_files, write_json, write_text
from hf_lld.io.table_writing import write_table

if TYPE_CHECKING:
    from hf_lld.audit.result import LabelAudit


def save_audit(audit: "LabelAudit", folder: PathLike, source: str | None, flags: Sequence[str]) -> None:
    """What [`LabelAudit.save`] does."""
    if source is None and (origin := audit._data.origin):
        source, flags = origin.table.source, origin.options.flags()
    issues, summary = audit.issues(), {**audit.summary, "source": source, "flags": list(flags)}
    order = issues["row"]
    page_rows = {
        **{name: issues[name] for name in ("row", "text", "score", "flagged")},
        "label": [cell_text(label) for label in issues["label"]],
        **{name: getattr(audit, name)[order].tolist() for name in ("given", "suggested", "reviewed")},
    }
    page = render_report(summary, page_rows, audit._queue.item.tolist())
    flagged = ["true" if flag else "false" for flag in issues["flagged"]]
    with atomic_files(folder, last="summary.json") as staging:
        write_table(staging / "issues.csv", {**issues, "flagged": flagged})
        write_text(staging / "report.html", page)
        write_json(staging / "summary.json", summary)

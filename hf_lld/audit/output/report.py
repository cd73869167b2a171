"""The page of an audit or a comparison: one file that holds its data, style and code, and needs no network.

`report.html` holds its findings too, and keeps decisions in the browser. The page of `hf-lld review` is the same but
for a few scripts, with which it gets its findings from the server and saves its decisions there.
"""

import base64
import hashlib
import html
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.resources import files
from string import Template
from typing import Any

import numpy as np

from hf_lld.audit.output.page_data.encoding import compact_json
from hf_lld.audit.output.page_data.findings import audit_findings, comparison_findings
from hf_lld.audit.output.page_data.rows import audit_facts, comparison_facts, row_facts, text_chunks, text_cuts
from hf_lld.audit.result import AuditResult
from hf_lld.audit.review.queue import Queue
from hf_lld.labels.texts import LabelledTexts

# The scripts are joined into one module, in the order of `Page._script`. Each name is a file in `page/`.
_FIRST_SCRIPTS = ["dom", "data", "findings", "decisions"]
_SCRIPTS_OF_TASK = {
    "single_label": ["single_label"],
    "multi_label": ["lists", "multi_label"],
    "tokens": ["lists", "entities", "entity_editor", "tokens"],
}
_REVIEW_SCRIPTS = ["controls", "picker", "copies", "progress", "review", "stopping"]
_SAVED_SCRIPTS = ["browser_decisions", "export"]
_LIVE_SCRIPTS = ["server_decisions", "live"]
_AUDIT_SCRIPTS = ["suspects", "filters", "confusion", "annotators", "checks", "summary"]
_COMPARISON_SCRIPTS = ["comparison"]


@dataclass(frozen=True)
class Page:
    """What the two forms of a page have in common.

    Attributes:
        title: Its title.
        data: The rows.
        queue: The rows to review, whose texts are never cut.
        facts: What only this kind of page knows of the rows.
        scripts: The names of the scripts that only this kind of page runs.
    """

    title: str
    data: LabelledTexts
    queue: Queue
    facts: Mapping[str, object]
    scripts: Sequence[str]

    @classmethod
    def of_audit(cls, audit: AuditResult, summary: dict[str, Any], source: str | None) -> "Page":
        """Describe the page of an audit. `source` is the name of the data."""
        title = f"Label audit of {source}" if source else "Label audit"
        facts = {**audit_facts(audit, summary), "source": source}
        return cls(title, audit.data, audit.review_queue, facts, _AUDIT_SCRIPTS)

    @classmethod
    def of_comparison(cls, data: LabelledTexts, queue: Queue, predictions: np.ndarray, source: str | None) -> "Page":
        """Describe the page of a comparison. `predictions` is `(2, rows)`, with class ids or -1 for no answer."""
        facts = {**comparison_facts(data, predictions), "source": source}
        return cls("Model comparison", data, queue, facts, _COMPARISON_SCRIPTS)

    def saved(self, findings: Mapping[str, object], next_steps: Mapping[str, str]) -> str:
        """Return the HTML of `report.html`. `next_steps` is what the page says after an export."""
        return self._html(_SAVED_SCRIPTS, {"findings": findings, "nextSteps": next_steps})

    def live(self) -> str:
        """Return the HTML that `hf-lld review` serves."""
        return self._html(_LIVE_SCRIPTS, {})

    def live_script_hash(self) -> str:
        """Name the one script of the live page, as a Content Security Policy does."""
        digest = hashlib.sha256(self._script(_LIVE_SCRIPTS).encode()).digest()
        return f"sha256-{base64.b64encode(digest).decode()}"

    def _html(self, form_scripts: Sequence[str], content: Mapping[str, object]) -> str:
        cuts = text_cuts(self.data, kept_whole=np.union1d(self.queue.item, np.flatnonzero(self.data.is_reviewed)))
        blocks = [_json_block("data", {**row_facts(self.data, cuts), **self.facts, **content})]
        for index, chunk in enumerate(text_chunks(self.data, cuts)):
            blocks.append(_json_block(f"chunk-{index}", chunk))
        return Template(_page_file("report.html")).substitute(
            title=html.escape(self.title),
            style=_page_file("report.css"),
            data="\n".join(blocks),
            script=self._script(form_scripts),
        )

    def _script(self, form_scripts: Sequence[str]) -> str:
        task_scripts = _SCRIPTS_OF_TASK[self.data.task.name]
        names = [*_FIRST_SCRIPTS, *task_scripts, *_REVIEW_SCRIPTS, *form_scripts, *self.scripts, "main"]
        return "\n".join(_page_file(f"{name}.js") for name in names)


def render_report(
    audit: AuditResult, summary: dict[str, Any], source: str | None, next_steps: Mapping[str, str]
) -> str:
    """Return the HTML of an audit's `report.html`.

    Args:
        audit: What to show.
        summary: Its summary.
        source: The name of the data.
        next_steps: What the page says after an export, from `next_steps`.
    """
    return Page.of_audit(audit, summary, source).saved(audit_findings(audit, summary), next_steps)


def render_comparison(
    data: LabelledTexts, queue: Queue, predictions: np.ndarray, summary: dict[str, Any], next_steps: Mapping[str, str]
) -> str:
    """Return the HTML of a comparison's `report.html`, which shows only the summary and the queue.

    Args:
        data: The rows on which the models were compared.
        queue: The rows to review.
        predictions: `(2, rows)`: the two models' answers, as class ids or -1 for no answer.
        summary: The comparison's summary.
        next_steps: What the page says after an export, from `comparison_steps`.
    """
    page = Page.of_comparison(data, queue, predictions, summary["source"])
    return page.saved(comparison_findings(data, queue, summary), next_steps)


def _page_file(name: str) -> str:
    """Read one of the page's files from the installed package."""
    return (files("hf_lld.audit.output") / "page" / name).read_text(encoding="utf-8")


def _json_block(element_id: str, content: object) -> str:
    """Return an HTML element that holds `content` as JSON, whatever characters its texts have."""
    # No "<" may remain, or a text could end the element.
    encoded = compact_json(content).decode().replace("<", "\\u003c")
    return f'<script type="application/json" id="{element_id}">{encoded}</script>'

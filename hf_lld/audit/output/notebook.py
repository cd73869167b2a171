"""What a notebook shows of an audit. It has no script, and every word of the user's is escaped."""

from collections.abc import Iterable
from html import escape
from typing import Any

import numpy as np

from hf_lld.audit.output.terminal import summary_lines
from hf_lld.audit.result import AuditResult
from hf_lld.io.cells import cell_text

SHOWN_SUSPECTS = 10
SHOWN_PAIRS = 8
LONGEST_TEXT = 200
LONGEST_NAME = 40
BAR_WIDTH = 200
BAR_HEIGHT = 22


def notebook_html(audit: AuditResult, summary: dict[str, Any]) -> str:
    """Return HTML with the summary's lines, a plot of the most disputed pairs of classes, and the top suspects."""
    lines = "".join(f"<li>{escape(line)}</li>" for line in summary_lines(summary))
    plot = _pairs_plot(summary["disputed_pairs"][:SHOWN_PAIRS])
    body = f"<b>Label audit</b><ul>{lines}</ul>{plot}{_suspects_table(audit)}"
    # MathJax would typeset whatever lies between two dollar signs.
    page = f'<div class="tex2jax_ignore mathjax_ignore">{body}</div>'
    # A notebook is saved as UTF-8, which cannot hold a lone surrogate.
    return page.encode(errors="replace").decode()


def _pairs_plot(pairs: list[dict[str, Any]]) -> str:
    """Draw an SVG bar chart of some disputed pairs of classes, which come commonest first."""
    if not pairs:
        return ""
    bars = []
    for index, pair in enumerate(pairs):
        label = _escaped(pair["label"] or "(none)", LONGEST_NAME)
        alternative = _escaped(pair["alternative"] or "(none)", LONGEST_NAME)
        width = BAR_WIDTH * pair["rows"] / pairs[0]["rows"]
        top = BAR_HEIGHT * index
        bars.append(
            f'<rect x="{BAR_WIDTH - width:.0f}" y="{top}" width="{width:.0f}" height="17" fill="#4c78a8"/>'
            f'<text x="{BAR_WIDTH + 8}" y="{top + 13}" fill="currentColor"><tspan font-weight="bold">'
            f"{pair['rows']:,}</tspan> {label} → {alternative}</text>"
        )
    plot = f'<svg width="100%" height="{BAR_HEIGHT * len(pairs)}" font-size="13">{"".join(bars)}</svg>'
    return f"<p><b>Most confused classes</b>: the given label → what the text suggests</p>{plot}"


def _suspects_table(audit: AuditResult) -> str:
    """Return an HTML table of the rows with the highest scores, in which those that were reviewed come last."""
    data = audit.data
    rows = np.lexsort((-audit.scores, data.is_reviewed | data.dropped))[:SHOWN_SUSPECTS]
    task, items = data.task.select(rows)
    labels = task.names(audit.given[items], data.classes)
    alternatives = task.names(audit.alternatives[items], data.classes)
    lines = [_table_row("th", ["row", "text", "label", "alternative", "score"])]
    for row, label, alternative in zip(rows.tolist(), labels, alternatives, strict=True):
        text = data.texts[row] if data.columns else ""
        lines.append(_table_row("td", [row, text, label, alternative, f"{audit.scores[row]:.2f}"]))
    return f"<p><b>Top suspects</b>: a row is flagged if its score is over 0.5</p><table>{''.join(lines)}</table>"


def _table_row(tag: str, values: Iterable[object]) -> str:
    """Return an HTML table's row whose cells have this `tag`. Each is aligned by the direction of its own script."""
    cells = "".join(f'<{tag} dir="auto" style="text-align: start">{_escaped(value)}</{tag}>' for value in values)
    return f"<tr>{cells}</tr>"


def _escaped(value: object, longest: int = LONGEST_TEXT) -> str:
    """Return a value as text that is safe in HTML, cut with an ellipsis after `longest` characters."""
    text = cell_text(value)
    if len(text) > longest:
        text = text[:longest] + "…"
    return escape(text)

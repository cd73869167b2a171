"""The report of an audit or a comparison: one page that holds its data, style and code, and needs no network."""

import hashlib
import html
import json
from collections.abc import Iterator, Mapping, Sequence
from importlib.resources import files
from string import Template
from typing import Any, NamedTuple

import numpy as np

from hf_lld.audit.checks.overlap import open_disputes
from hf_lld.audit.result import AuditResult
from hf_lld.audit.review.queue import MIN_SAMPLE, Queue
from hf_lld.audit.review.sample import MAX_GAPS, MAX_ONE_SIDED_GAPS
from hf_lld.io.cells import cell_text
from hf_lld.labels.classes import NO_LABEL_MARKS
from hf_lld.labels.kinds.words import WordTask
from hf_lld.labels.reviews.lines import id_heading, picked_names
from hf_lld.labels.texts import LabelledTexts

# The page parses a chunk of texts when it first needs one, so it opens without reading them all.
CHUNK_ROWS = 1_000
# A browser's tab cannot hold much more. Beyond this, the longest texts outside the review queue are cut.
MAX_TEXT_CHARACTERS = 150_000_000
DUPLICATE_PREVIEW_CHARACTERS = 300
MOST_TEST_COPIES = 1_000
# The page tells the reviewer when there is a fair sample, by the same rule as `fair_sample`.
SAMPLE_RULE = {"least": MIN_SAMPLE, "gapShare": MAX_GAPS, "oneSidedGapShare": MAX_ONE_SIDED_GAPS}


def render_report(
    audit: AuditResult, summary: dict[str, Any], source: str | None, next_steps: Mapping[str, str]
) -> str:
    """Return the HTML of an audit's page.

    Args:
        audit: What to show.
        summary: Its summary.
        source: The name of the data.
        next_steps: What the page says after an export, from `next_steps`.
    """
    title = f"Label audit of {source}" if source else "Label audit"
    content = _audit_content(audit, summary, source, next_steps)
    return _page(title, audit.data, audit.review_queue, content, ["checks", "main"])


def render_comparison(
    data: LabelledTexts, queue: Queue, options: np.ndarray, summary: dict[str, Any], next_steps: Mapping[str, str]
) -> str:
    """Return the HTML of a comparison's page, which shows only the summary and the queue.

    Args:
        data: The rows on which the models were compared.
        queue: The rows to review.
        options: `(2, queued rows)`: the two models' answers, as class ids or -1 for no answer.
        summary: The comparison's summary.
        next_steps: What the page says after an export, from `comparison_steps`.
    """
    sizes = np.bincount(data.annotations.label, minlength=len(data.classes)).tolist()
    classes = [{"label": name, "rows": rows} for name, rows in zip(data.classes, sizes, strict=True)]
    content = {
        "summary": {**summary, "classes": classes, "disputed_pairs": []},
        # An audit of the same rows keeps its decisions apart, since they were drawn in another way.
        "fingerprint": f"comparison-{_fingerprint(data.texts, data.given_names)}",
        "nextSteps": next_steps,
        "given": data.task.ids(data.given, data.classes),
        "options": dict(zip(queue.item.tolist(), options.T.tolist(), strict=True)),
    }
    return _page("Model comparison", data, queue, content, ["comparison"])


def _audit_content(
    audit: AuditResult, summary: dict[str, Any], source: str | None, next_steps: Mapping[str, str]
) -> dict[str, object]:
    """Gather the data that the page's scripts need to show an audit's findings."""
    data = audit.data
    return {
        "summary": _summary_for_page(summary, source),
        "fingerprint": _fingerprint(data.texts, audit.labels),
        "nextSteps": next_steps,
        # Rows that were reviewed already go last, since they would crowd the top.
        "ranking": np.lexsort((-audit.scores, data.is_reviewed | data.dropped)).tolist(),
        "scorePercent": np.rint(100 * audit.scores).astype(int).tolist(),
        "flagged": audit.flagged.astype(int).tolist(),
        "disputed": open_disputes(audit).astype(int).tolist(),
        "given": data.task.ids(audit.given, data.classes),
        "suggested": data.task.ids(audit.suggested, data.classes),
        "alternative": data.task.ids(audit.alternatives, data.classes),
        "checks": _check_findings(audit),
    }


def _summary_for_page(summary: dict[str, Any], source: str | None) -> dict[str, Any]:
    """Return the summary with the data's name, with short previews for long texts, and without unknown rates."""
    duplicates = [
        {**group, "text": group["text"][:DUPLICATE_PREVIEW_CHARACTERS]} for group in summary["conflicting_duplicates"]
    ]
    classes = summary["classes"]
    if not summary["rate_is_known"]:
        # A rate of 0 would only mean "not known", so the page shows a dash.
        classes = [{**record, "estimated_noise_rate": None} for record in classes]
    return {**summary, "source": source, "classes": classes, "conflicting_duplicates": duplicates}


def _check_findings(audit: AuditResult) -> dict[str, list[Any]]:
    """List the outliers, strangest first; each duplicate with its first row; and the test rows that are copies."""
    strangest_first = np.argsort(-audit.outliers.scores, kind="stable")
    outlier_count = np.count_nonzero(audit.outliers.is_outlier)
    return {
        "strays": strangest_first[:outlier_count].tolist(),
        "duplicates": [(row, first) for row, first in enumerate(audit.duplicate_of.tolist()) if first >= 0],
        "testCopies": _test_copies(audit.test),
    }


def _test_copies(test: AuditResult | None) -> list[tuple[int, str, int]]:
    """List the test rows that copy a training row, each as its number, the start of its text, and that training row."""
    if test is None or test.train_rows is None:
        return []
    copied = np.flatnonzero(test.train_rows >= 0)[:MOST_TEST_COPIES].tolist()
    return [(row, test.data.texts[row][:DUPLICATE_PREVIEW_CHARACTERS], int(test.train_rows[row])) for row in copied]


def _fingerprint(texts: Sequence[str], labels: Sequence[object]) -> str:
    """Hash the texts and their labels, so that a browser's decisions carry over to a later audit of the same data."""
    digest = hashlib.sha256()
    for text, label in zip(texts or [""] * len(labels), map(cell_text, labels), strict=True):
        digest.update(f"{len(text)},{len(label)},{text}{label}".encode(errors="surrogatepass"))
    return digest.hexdigest()[:32]


def _page(title: str, data: LabelledTexts, queue: Queue, content: Mapping[str, object], own_scripts: list[str]) -> str:
    """Fill in the page's template with its style, its data and its scripts.

    Args:
        title: The page's title.
        data: The rows.
        queue: The rows to review.
        content: The data that only this kind of page needs. What any review needs is added to it.
        own_scripts: The names of the scripts that only this kind of page runs.
    """
    cuts = _text_cuts(data, kept_whole=np.union1d(queue.item, np.flatnonzero(data.is_reviewed)))
    blocks = [_json_block("data", {**content, **_review_content(data, queue, cuts)})]
    for index, chunk in enumerate(_text_chunks(data, cuts)):
        blocks.append(_json_block(f"chunk-{index}", chunk))
    scripts = [*_shared_scripts(data.task.name), *own_scripts]
    return Template(_page_file("report.html")).substitute(
        title=html.escape(title),
        style=_page_file("report.css"),
        data="\n".join(blocks),
        script="\n".join(_page_file(f"{name}.js") for name in scripts),
    )


def _shared_scripts(task_name: str) -> list[str]:
    """Name the scripts that every page runs, in order. One of them depends on the kind of label."""
    basics = ["dom", "data", "lists", task_name, "decisions", "controls", "picker"]
    reviewing = ["sample", "review", "export"]
    findings = ["suspects", "filters", "confusion", "summary", "annotators"]
    return [*basics, *reviewing, *findings]


def _page_file(name: str) -> str:
    """Read one of the page's files from the installed package."""
    return (files("hf_lld.audit.output") / "page" / name).read_text(encoding="utf-8")


def _json_block(element_id: str, content: object) -> str:
    """Return an HTML element that holds `content` as JSON, whatever characters its texts have."""
    encoded = json.dumps(content, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
    # No "<" may remain, or a text could end the element.
    encoded = encoded.replace("<", "\\u003c")
    # Lone surrogates become JSON escapes, as UTF-8 has none.
    encoded = encoded.encode("utf-8", errors="backslashreplace").decode("utf-8")
    return f'<script type="application/json" id="{element_id}">{encoded}</script>'


class _TextCuts(NamedTuple):
    """The `rows` whose texts the page cuts, and the most characters that each of those texts keeps."""

    rows: set[int]
    length: int

    def shown(self, text: str, row: int) -> str:
        """Return one of a row's texts as the page shows it."""
        if row in self.rows and len(text) > self.length:
            return text[: self.length] + "…"
        return text


def _text_cuts(data: LabelledTexts, kept_whole: np.ndarray) -> _TextCuts:
    """Find a length at which all texts fit in the page, and the rows, apart from `kept_whole`, that exceed it."""
    if not data.columns:
        return _TextCuts(set(), 0)
    lengths = np.array([[len(text) for text in texts] for texts in data.columns.values()], dtype=np.int64)
    limit = int(lengths.max(initial=0))
    while np.minimum(lengths, limit).sum() > MAX_TEXT_CHARACTERS:
        limit = limit * 9 // 10
    too_long = np.flatnonzero((lengths > limit).any(axis=0))
    return _TextCuts(set(too_long.tolist()) - set(kept_whole.tolist()), limit)


def _review_content(data: LabelledTexts, queue: Queue, cuts: _TextCuts) -> dict[str, object]:
    """Gather the data that the page's scripts need to run a review and export it, on any kind of page."""
    return {
        "queue": _queue_entries(queue),
        "reviews": _earlier_reviews(data),
        "sampleRule": SAMPLE_RULE,
        "noLabelMarks": sorted(NO_LABEL_MARKS),
        "textColumns": list(data.columns),
        "idColumn": id_heading(data),
        "annotatorNames": list(data.crowd.names) if data.crowd else [],
        "chunkRows": CHUNK_ROWS,
        "cutRows": sorted(cuts.rows),
        "classes": data.classes,
        "classTitles": data.class_titles,
    }


def _earlier_reviews(data: LabelledTexts) -> list[dict[str, object]]:
    """List the rows that were reviewed already, each with its right label, and then those that were marked as junk."""
    reviews = data.reviews
    rows, first_entries = np.unique(data.task.row_of(reviews.item), return_index=True)
    entries = _queue_entries(Queue(rows, reviews.picked[first_entries], reviews.position[first_entries]))
    task, items = data.task.select(rows)
    labels = task.ids(data.reviewed[items], data.classes)
    labelled = [{**entry, "label": label} for entry, label in zip(entries, labels, strict=True)]

    junk_entries = _queue_entries(Queue(data.drops.item, data.drops.picked, data.drops.position))
    return labelled + [{**entry, "junk": True} for entry in junk_entries]


def _queue_entries(queue: Queue) -> list[dict[str, object]]:
    """Return a record for each row of a queue: its number, how it was picked, and its position."""
    columns = zip(queue.item.tolist(), picked_names(queue.picked), queue.position.tolist(), strict=True)
    return [{"row": row, "picked": picked, "position": position} for row, picked, position in columns]


def _text_chunks(data: LabelledTexts, cuts: _TextCuts) -> Iterator[dict[str, object]]:
    """Yield the texts of `CHUNK_ROWS` rows at a time, with any ids, second opinions, annotators' answers and words."""
    answers = data.annotations.of_each_item(len(data)) if data.crowd else None
    for start in range(0, len(data), CHUNK_ROWS):
        stop = min(start + CHUNK_ROWS, len(data))
        rows = range(start, stop)
        yield {
            "texts": [[cuts.shown(texts[row], row) for row in rows] for texts in data.columns.values()],
            "ids": None if data.ids is None else [data.ids[row] for row in rows],
            "opinions": data.second_opinion[start:stop],
            "answers": None if answers is None else answers[start:stop],
            "words": data.task.words[start:stop] if isinstance(data.task, WordTask) else None,
        }

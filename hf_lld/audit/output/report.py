"""The audit's report: one page that holds its data, style and code, and needs no network."""

import hashlib
import html
import json
from collections.abc import Iterator, Mapping, Sequence
from importlib.resources import files
from string import Template
from typing import Any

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

SCRIPTS = (
    *("dom", "data", "lists", "{task}", "decisions", "controls", "picker", "sample", "review", "export"),
    *("suspects", "filters", "confusion", "summary", "annotators"),
)
# The page parses a chunk of texts when it first needs one, so it opens without reading them all.
CHUNK_ROWS = 1_000
# A browser's tab cannot hold much more. Beyond this, the longest texts outside the review queue are cut.
MAX_TEXT_CHARACTERS = 150_000_000
DUPLICATE_PREVIEW_CHARACTERS = 300
MOST_TEST_COPIES = 1_000
SAMPLE_RULE = {"least": MIN_SAMPLE, "gapShare": MAX_GAPS, "oneSidedGapShare": MAX_ONE_SIDED_GAPS}


def render_report(
    audit: AuditResult, summary: dict[str, Any], source: str | None, next_steps: Mapping[str, str]
) -> str:
    """The page's HTML.

    Args:
        audit: What to show.
        summary: Its summary.
        source: The name of the data.
        next_steps: What the page says after an export, from `next_steps`.
    """
    data, task = audit.data, audit.data.task
    duplicates = [
        {**group, "text": group["text"][:DUPLICATE_PREVIEW_CHARACTERS]} for group in summary["conflicting_duplicates"]
    ]
    # A rate of 0 that only means "not known" is shown as a dash.
    classes = [row if summary["rate_is_known"] else {**row, "estimated_noise_rate": None} for row in summary["classes"]]
    content = {
        "summary": {**summary, "source": source, "classes": classes, "conflicting_duplicates": duplicates},
        "fingerprint": _fingerprint(data.texts, audit.labels),
        "nextSteps": next_steps,
        # Rows that were reviewed already would crowd the top.
        "ranking": np.lexsort((-audit.scores, data.is_reviewed | data.dropped)).tolist(),
        "scorePercent": np.rint(100 * audit.scores).astype(int).tolist(),
        "flagged": audit.flagged.astype(int).tolist(),
        "disputed": open_disputes(audit).astype(int).tolist(),
        "given": task.ids(audit.given, data.classes),
        "suggested": task.ids(audit.suggested, data.classes),
        "alternative": task.ids(audit.alternatives, data.classes),
        "checks": _checks(audit),
    }
    title = f"Label audit of {source}" if source else "Label audit"
    return _page(title, data, audit.review_queue, content, ["checks", "main"])


def render_comparison(
    data: LabelledTexts, queue: Queue, options: np.ndarray, summary: dict[str, Any], next_steps: Mapping[str, str]
) -> str:
    """The same page with its queue alone, which offers each row's two `options`: class ids, or -1 for no answer."""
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


def _page(title: str, data: LabelledTexts, queue: Queue, content: Mapping[str, object], own_scripts: list[str]) -> str:
    """With what any review needs beside the `content`."""
    task = data.task
    reviewed_rows, entries = np.unique(task.row_of(data.reviews.item), return_index=True)
    limit, cut_rows = _text_limit(data, np.union1d(queue.item, reviewed_rows))
    reviewed_task, items = task.select(reviewed_rows)
    picks = Queue(reviewed_rows, data.reviews.picked[entries], data.reviews.position[entries])
    reviews = zip(_entries(picks), reviewed_task.ids(data.reviewed[items], data.classes), strict=True)
    drops = Queue(data.drops.item, data.drops.picked, data.drops.position)
    junk = [{**entry, "junk": True} for entry in _entries(drops)]
    content = {
        **content,
        "queue": _entries(queue),
        "reviews": [{**entry, "label": label} for entry, label in reviews] + junk,
        "sampleRule": SAMPLE_RULE,
        "noLabelMarks": sorted(NO_LABEL_MARKS),
        "textColumns": list(data.columns),
        "idColumn": id_heading(data),
        "annotatorNames": list(data.crowd.names) if data.crowd else [],
        "chunkRows": CHUNK_ROWS,
        "cutRows": sorted(cut_rows),
        "classes": data.classes,
        "classTitles": data.class_titles,
    }
    chunks = (_json_block(f"chunk-{index}", chunk) for index, chunk in enumerate(_chunks(data, limit, cut_rows)))
    return Template(_page_file("report.html")).substitute(
        title=html.escape(title),
        style=_page_file("report.css"),
        data="\n".join([_json_block("data", content), *chunks]),
        script="\n".join(_page_file(f"{name.format(task=task.name)}.js") for name in (*SCRIPTS, *own_scripts)),
    )


def _checks(audit: AuditResult) -> dict[str, list[Any]]:
    """The stray rows, strangest first; pairs of a duplicate and its first row; and test rows that are copies."""
    (scores, is_outlier), test, test_copies = audit.outliers, audit.test, []
    if test is not None and test.train_rows is not None:
        copied = np.flatnonzero(test.train_rows >= 0)[:MOST_TEST_COPIES].tolist()
        test_copies = [
            (row, test.data.texts[row][:DUPLICATE_PREVIEW_CHARACTERS], int(test.train_rows[row])) for row in copied
        ]
    return {
        "strays": np.argsort(-scores, kind="stable")[: is_outlier.sum()].tolist(),
        "duplicates": [pair for pair in enumerate(audit.duplicate_of.tolist()) if pair[1] >= 0],
        "testCopies": test_copies,
    }


def _page_file(name: str) -> str:
    return (files("hf_lld.audit.output") / "page" / name).read_text(encoding="utf-8")


def _json_block(element_id: str, content: object) -> str:
    encoded = json.dumps(content, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
    # No "<" may remain, or a text could end the element. Lone surrogates become JSON escapes, as UTF-8 has none.
    encoded = encoded.replace("<", "\\u003c").encode("utf-8", errors="backslashreplace").decode("utf-8")
    return f'<script type="application/json" id="{element_id}">{encoded}</script>'


def _entries(picks: Queue) -> list[dict[str, object]]:
    columns = zip(picks.item.tolist(), picked_names(picks.picked), picks.position.tolist(), strict=True)
    return [{"row": row, "picked": picked, "position": position} for row, picked, position in columns]


def _fingerprint(texts: Sequence[str], labels: Sequence[object]) -> str:
    """Identify the data, not its ranking, so that decisions carry over to a later audit of the same data."""
    digest = hashlib.sha256()
    for text, label in zip(texts or [""] * len(labels), map(cell_text, labels), strict=True):
        digest.update(f"{len(text)},{len(label)},{text}{label}".encode(errors="surrogatepass"))
    return digest.hexdigest()[:32]


def _text_limit(data: LabelledTexts, kept_whole: np.ndarray) -> tuple[int, set[int]]:
    """The most characters that a text may have in the page, and the rows that it cuts."""
    lengths = np.array([list(map(len, texts)) for texts in data.columns.values()] or [[]], dtype=np.int64)
    limit = int(lengths.max(initial=0))
    while np.minimum(lengths, limit).sum() > MAX_TEXT_CHARACTERS:
        limit = limit * 9 // 10
    return limit, set(np.flatnonzero((lengths > limit).any(axis=0)).tolist()) - set(kept_whole.tolist())


def _chunks(data: LabelledTexts, limit: int, cut_rows: set[int]) -> Iterator[dict[str, object]]:
    def fitted(text: str, row: int) -> str:
        return text[:limit] + "…" if row in cut_rows and len(text) > limit else text

    answers = data.annotations.of_each_item(len(data)) if data.crowd else None
    for start in range(0, len(data), CHUNK_ROWS):
        rows = range(start, min(start + CHUNK_ROWS, len(data)))
        yield {
            "texts": [[fitted(texts[row], row) for row in rows] for texts in data.columns.values()],
            "ids": None if data.ids is None else [data.ids[row] for row in rows],
            "opinions": data.second_opinion[start : rows.stop],
            "answers": answers and answers[start : rows.stop],
            "words": data.task.words[start : rows.stop] if isinstance(data.task, WordTask) else None,
        }

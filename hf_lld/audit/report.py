"""The audit's report: one page that holds its data, style and code, and needs no network."""

import hashlib
import html
import json
import shlex
from collections.abc import Iterator
from importlib.resources import files
from string import Template
from typing import Any

import numpy as np

from hf_lld.audit.defaults import DEFAULT_ENCODER

SCRIPTS = ("dom", "data", "decisions", "export", "picker", "review", "suspects", "confusion", "summary", "main")
# The page parses a chunk of texts when it first needs one, so it opens without reading them all.
CHUNK_CHARACTERS = 1_000_000
# A browser's tab cannot hold much more. Beyond this, the longest texts outside the review queue are cut.
MAX_TEXT_CHARACTERS = 150_000_000
DUPLICATE_PREVIEW_CHARACTERS = 300


def render_report(summary: dict[str, Any], rows: dict[str, list], queue: list[int]) -> str:
    """Build the page.

    Args:
        summary: The content of `summary.json`.
        rows: Columns with an entry for each input row, most suspect first: `row` (its position in the data), `text`,
            `label` (as typed), `score`, `flagged`, and `given`, `suggested` and `reviewed`, which are indices into
            `summary["classes"]` or -1 for none.
        queue: Row numbers in the order in which to review them.

    Returns:
        The HTML.
    """
    texts, cut_positions = _texts_that_fit(rows, queue)
    chunks = list(_chunks(texts))
    duplicates = [
        {**group, "text": group["text"][:DUPLICATE_PREVIEW_CHARACTERS]} for group in summary["conflicting_duplicates"]
    ]
    data = {
        "summary": {**summary, "conflicting_duplicates": duplicates},
        "fingerprint": _fingerprint(rows),
        "commands": _next_commands(summary),
        "queue": [int(row) for row in queue],
        "chunkSizes": [len(chunk) for chunk in chunks],
        "cutPositions": cut_positions,
        "scorePercent": np.rint(100 * np.asarray(rows["score"], dtype=float)).astype(int).tolist(),
        **{
            name: np.asarray(rows[name], dtype=int).tolist()
            for name in ("row", "given", "suggested", "reviewed", "flagged")
        },
    }
    blocks = [_json_block("data", data), *(_json_block(f"texts-{index}", chunk) for index, chunk in enumerate(chunks))]
    return Template(_page_file("report.html")).substitute(
        title=html.escape(f"Label audit of {summary['source']}" if summary["source"] else "Label audit"),
        style=_page_file("report.css"),
        data="\n".join(blocks),
        script="\n".join(_page_file(f"{name}.js") for name in SCRIPTS),
    )


def _page_file(name: str) -> str:
    return (files("hf_lld.audit") / "page" / name).read_text(encoding="utf-8")


def _json_block(element_id: str, content: Any) -> str:
    encoded = json.dumps(content, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
    # No "<" may remain, or a text could end the element. Lone surrogates become JSON escapes, as UTF-8 has none.
    encoded = encoded.replace("<", "\\u003c").encode("utf-8", errors="backslashreplace").decode("utf-8")
    return f'<script type="application/json" id="{element_id}">{encoded}</script>'


def _fingerprint(rows: dict[str, list]) -> str:
    """Identify the data, not its ranking, so that decisions carry over to a later audit of the same data."""
    digest = hashlib.sha256()
    texts, labels = rows["text"], rows["label"]
    for position in np.argsort(rows["row"]).tolist():
        text, label = texts[position], str(labels[position])
        digest.update(f"{len(text)},{len(label)},{text}{label}".encode(errors="surrogatepass"))
    return digest.hexdigest()[:32]


def _texts_that_fit(rows: dict[str, list], queue: list[int]) -> tuple[list[str], list[int]]:
    """The texts to put in the page, and the positions of those that had to be cut."""
    texts = list(rows["text"])
    lengths = np.array([len(text) for text in texts], dtype=np.int64)
    limit = int(lengths.max(initial=0))
    while np.minimum(lengths, limit).sum() > MAX_TEXT_CHARACTERS:
        limit = limit * 9 // 10
    cut_positions = np.flatnonzero((lengths > limit) & ~np.isin(rows["row"], queue)).tolist()
    for position in cut_positions:
        texts[position] = texts[position][:limit] + "…"
    return texts, cut_positions


def _chunks(texts: list[str]) -> Iterator[list[str]]:
    start = characters = 0
    for end, text in enumerate(texts, start=1):
        characters += len(text)
        if characters >= CHUNK_CHARACTERS or end == len(texts):
            yield texts[start:end]
            start, characters = end, 0


def _next_commands(summary: dict[str, Any]) -> dict[str, str]:
    data = [summary["source"] or "DATA", *summary.get("flags", ()), "--reviewed", "reviewed.csv"]
    if summary["encoder"] != DEFAULT_ENCODER:
        data += ["--encoder", summary["encoder"] or "none"]
    # The folder of this audit is in use, and so is that of each earlier round.
    suffix = f"after-{summary['reviewed_rows']}" if summary["reviewed_rows"] else "reviewed"
    return {
        "audit": shlex.join(["hf-lld", "audit", *data, "--output-dir", f"audit-{suffix}"]),
        "train": shlex.join(["hf-lld", "train", *data, "--output-dir", f"model-{suffix}"]),
    }

"""A browser and made-up audits, for the report page's tests, timing and picture."""

import shutil
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from string import ascii_lowercase
from types import SimpleNamespace

import numpy as np
from playwright.sync_api import Browser, sync_playwright

from hf_lld.audit.checks.outliers import Outliers
from hf_lld.audit.output.next_steps import next_steps
from hf_lld.audit.output.report import render_report
from hf_lld.audit.pattern import Status
from hf_lld.audit.review.queue import Queue
from hf_lld.io.storage import write_text
from hf_lld.io.table_writing import write_table
from hf_lld.labels.annotations import Picked
from hf_lld.labels.texts import LabelledTexts

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
QUIET_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@contextmanager
def open_chromium() -> Iterator[Browser]:
    """Start the Chromium on PATH, headless and without background networking."""
    if CHROMIUM is None:
        raise SystemExit("There is no chromium on PATH. Install it with your system's package manager.")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET_FLAGS) as app:
        yield app


def made_up_audit(texts: Sequence[str], classes: Sequence[str], seed: int = 0) -> SimpleNamespace:
    """What `render_report` reads of an audit. The queue is the first rows in order.

    Row i has class i modulo their number, and the next class as its alternative. `seed` ranks the rows, and the top
    quarter are flagged.
    """
    count = len(texts)
    data = LabelledTexts.of(texts, np.arange(count) % len(classes), classes)
    given = data.given
    alternatives = (given + 1) % len(classes)
    scores = (np.random.default_rng(seed).permutation(count) + 1) / count
    flagged = scores > 0.75
    sizes, flags = np.bincount(given, minlength=len(classes)), np.bincount(given[flagged], minlength=len(classes))
    summary = {
        "rows": count,
        "labelled_rows": count,
        "unlabelled_rows": 0,
        "reviewed_rows": 0,
        "flagged_rows": int(flagged.sum()),
        "encoder": None,
        "rate_is_known": True,
        "headline": "A quarter of these labels are wrong.",
        "notes": ["This audit is made up."],
        "classes": [
            {
                "label": name,
                "rows": size,
                "flagged_rows": wrong,
                "disputes": wrong,
                "estimated_noise_rate": wrong / max(size, 1),
            }
            for name, size, wrong in zip(classes, sizes.tolist(), flags.tolist(), strict=True)
        ],
        "disputed_pairs": [
            {"label": classes[label], "alternative": classes[(label + 1) % len(classes)], "rows": size}
            for label, size in Counter(given[flagged].tolist()).most_common(20)
        ],
        "merge_candidates": [],
        "pattern": {"status": "none"},
        "progress": None,
        "dropped_rows": 0,
        "conflicting_duplicates": [],
    }
    queued = np.arange(min(count, 1000))
    return SimpleNamespace(
        texts=texts,
        labels=[classes[label] for label in given],
        given=given,
        suggested=np.where(flagged, alternatives, given),
        scores=scores,
        flagged=flagged,
        summary=summary,
        estimate=SimpleNamespace(disputed=flagged),
        data=data,
        review_queue=Queue(queued, np.full(len(queued), Picked.RANDOM), queued + 1),
        alternatives=alternatives,
        outliers=Outliers(np.zeros(count), np.zeros(count, dtype=bool)),
        duplicate_of=np.full(count, -1),
        test=None,
        copies=np.arange(count),
        progress=None,
        pattern_status=Status.NONE,
    )


def write_page(path: Path, audit: SimpleNamespace, source: str = "my data.csv") -> None:
    write_text(path, render_report(audit, audit.summary, source, next_steps(source, [], None, path.parent)))


def write_made_up_rows(path: Path, rows: int, classes: int) -> np.ndarray:
    """Write texts that hint at their class, with a fifth of the labels drawn anew. Returns the true classes."""
    generator = np.random.default_rng(0)
    truth = generator.integers(classes, size=rows)
    vocabulary = np.array(["".join(letters) for letters in generator.choice(list(ascii_lowercase), (20_000, 6))])
    own_words = 100 * truth[:, None] + generator.integers(100, size=(rows, 20))
    any_words = generator.integers(len(vocabulary), size=(rows, 20))
    words = vocabulary[np.where(generator.random((rows, 20)) < 0.15, own_words, any_words)]
    labels = np.where(generator.random(rows) < 0.2, generator.integers(classes, size=rows), truth)
    write_table(path, {"text": map(" ".join, words), "label": [f"class_{label}" for label in labels]})
    return truth

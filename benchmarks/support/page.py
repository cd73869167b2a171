"""A browser and made-up audits, for the report page's tests, timing and picture."""

import random
import shutil
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from playwright.sync_api import Browser, sync_playwright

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


def made_up_audit(texts: Sequence[str], classes: Sequence[str], seed: int = 0) -> dict[str, Any]:
    """Arguments for `render_report`. Row i has class i modulo their number; `seed` ranks them and flags a quarter."""
    generator = random.Random(seed)
    count, flagged = len(texts), len(texts) // 4
    order = generator.sample(range(count), count)
    given = [row % len(classes) for row in order]
    suggested = [(index + generator.randrange(1, len(classes))) % len(classes) for index in given[:flagged]]
    rows = {
        "row": order,
        "text": [texts[row] for row in order],
        "label": [classes[index] for index in given],
        "given": given,
        "suggested": suggested + given[flagged:],
        "score": [1 - position / count for position in range(count)],
        "flagged": [position < flagged for position in range(count)],
        "reviewed": [-1] * count,
    }
    sizes, flags, pairs = Counter(given), Counter(given[:flagged]), Counter(zip(given, suggested, strict=False))
    summary = {
        "format_version": 1,
        "source": "my data.csv",
        "rows": count,
        "labelled_rows": count,
        "unlabelled_rows": 0,
        "reviewed_rows": 0,
        "flagged_rows": flagged,
        "encoder": None,
        "estimated_noise_rate": flagged / count,
        "noise_rate_interval": None,
        "notes": ["This audit is made up."],
        "classes": [
            {
                "label": name,
                "rows": sizes[i],
                "flagged_rows": flags[i],
                "estimated_noise_rate": flags[i] / (sizes[i] or 1),
            }
            for i, name in enumerate(classes)
        ],
        "confused_pairs": [
            {"label": classes[first], "suggested_label": classes[second], "rows": size}
            for (first, second), size in pairs.most_common(20)
        ],
        "conflicting_duplicates": [],
    }
    return {"summary": summary, "rows": rows, "queue": list(range(min(count, 1000)))}

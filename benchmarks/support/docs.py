"""The tables in the docs, each between `<!-- table BENCHMARK.FUNCTION -->` and `<!-- /table -->`."""

import re
from pathlib import Path

from benchmarks.support.runner import FOLDER, Benchmark
from hf_lld.io.storage import write_text

ROOT = FOLDER.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md")), *sorted(ROOT.glob("model_cards/*.md"))]
MARKED = re.compile(r"^(<!-- table (\w+)\.(\w+) -->)\n.*?^(<!-- /table -->)", re.MULTILINE | re.DOTALL)


def with_tables(text: str, only: str | None = None) -> str:
    """A page with its tables, or those of one benchmark, as the records give them."""

    def filled(match: re.Match[str]) -> str:
        start, name, function, end = match.groups()
        return f"{start}\n\n{Benchmark(name).table(function)}\n\n{end}" if only in (None, name) else match[0]

    return MARKED.sub(filled, text)


def update_docs(only: str | None = None, pages: list[Path] = PAGES) -> None:
    for page in pages:
        text = page.read_text(encoding="utf-8")
        if (updated := with_tables(text, only)) != text:
            write_text(page, updated)
            print(f"Updated {page}")

"""The tables and the plot of `hf-lld reproduce insertion`."""

import json
import statistics
from collections.abc import Sequence
from pathlib import Path

from hf_lld.insertion.network.configuration_insertgnn import InsertGNNConfig
from hf_lld.io.storage import require_known_format, write_text
from hf_lld.metrics.intervals import wilson_interval
from hf_lld.reproduce import papers
from hf_lld.reproduce.grids import INSERTION_METHODS
from hf_lld.reproduce.plots import plot_insertion_accuracy
from hf_lld.reproduce.runs import Run, grouped
from hf_lld.reproduce.summaries import column, markdown_table, mean_and_spread, paired_gains
from hf_lld.wording import markdown_text

STATISTICS_FORMAT_VERSION = 1
TITLES = {
    "toefl": "Table 3: all of TOEFL, with no training on it",
    "toefl-5%": "Table 4: TOEFL, 5% held out",
    "toefl-50%": "Table 4: TOEFL, half held out",
    "arxiv": "Table 5: trained and tested on arXiv",
    "arxiv-to-toefl": "Table 5: trained on arXiv, tested on TOEFL",
}
USUAL_MODELS = (None, InsertGNNConfig.encoder, InsertGNNConfig.language_model)
ARXIV_NOTE = "Our arXiv figures count the suitable abstracts among the records that the latest grid read."
INTRODUCTION = f"""# Sentence insertion

Written from `runs.jsonl` by `hf-lld reproduce insertion`. Accuracy in per cent, as the mean ± the standard deviation
of the runs. Chance is 25. Unless others are named, the sentence encoder is `{InsertGNNConfig.encoder}`
and the language model `{InsertGNNConfig.language_model}`.

- `insertgnn` is the paper's network, and `evidence` is ours, both trained on the table's own training questions.
  `insertgnn-two-way` is the paper's with edges both ways and smaller batches.
  `shipped-` models were trained on Wikipedia and arXiv prose.
- **Accuracy**: on arXiv's tables, at the epoch that is best on arXiv's validation questions, with the **Last** epoch
  beside it. TOEFL questions choose no epoch, so table 4 has the last.
- **Gain**: over the language model alone, on the same questions.

![Accuracy of each method](accuracy.png)"""


def write_insertion_report(runs: Sequence[Run], folder: Path) -> None:
    """Write `tables.md` and `accuracy.png`."""
    runs = sorted(runs, key=lambda run: (list(TITLES).index(run["table"]), INSERTION_METHODS.index(run["method"])))
    sections = [INTRODUCTION, "## Table 2: statistics", _statistics_table(folder), ARXIV_NOTE]
    panels = {}
    for (table, source, size), some in grouped(runs, "table", "arxiv", "arxiv_questions").items():
        title = TITLES[table] + (f" (up to {size:,} questions from {source})" if size else "")
        panels[title] = {_name(*key): cell for key, cell in grouped(some, "method", "model", "encoder").items()}
        sections += [f"## {markdown_text(title)}", _accuracy_table(panels[title], some)]
    plot_insertion_accuracy(panels, folder / "accuracy.png")
    write_text(folder / "tables.md", "\n\n".join(sections) + "\n")


def _name(method: str, *models: str | None) -> str:
    unusual = [Path(str(model)).name for model in models if model not in USUAL_MODELS]
    return f"{method} ({', '.join(unusual)})" if unusual else method


def _accuracy_table(cells: dict[str, list[Run]], runs: Sequence[Run]) -> str:
    alone = [run for run in runs if run["method"] == "language-model"]
    rows = []
    for name, cell in cells.items():
        table = cell[0]["table"]
        method = cell[0]["method"]
        # Only table 4 draws new questions for each seed.
        pairing = ("model", "seed") if table.endswith("%") else ("model",)
        gains = paired_gains(cell, alone, *pairing) if method == "evidence" else []
        paper = papers.insertion_accuracy(table, method)
        questions = statistics.mean(run["questions"] for run in cell)
        scores = [column(cell, "accuracy"), column(cell, "last_accuracy"), mean_and_spread(gains, "+.1f")]
        rows.append([name, len(cell), round(questions), paper and f"{paper:.1f}", *scores, _interval(cell)])
    return markdown_table(["Method", "Runs", "Questions", "Paper", "Accuracy", "Last", "Gain", "95% interval"], rows)


def _interval(cell: Sequence[Run]) -> str:
    """For a lone run, which has no spread."""
    if len(cell) > 1:
        return ""
    low, high = wilson_interval(round(cell[0]["accuracy"] * cell[0]["questions"] / 100), cell[0]["questions"])
    return f"{100 * low:.1f} to {100 * high:.1f}"


def _statistics_table(folder: Path) -> str:
    rows = []
    for name, figures in papers.INSERTION_STATISTICS.items():
        if (path := folder / f"{name}-statistics.json").is_file():
            content = json.loads(path.read_text(encoding="utf-8"))
            require_known_format(content["format_version"], STATISTICS_FORMAT_VERSION, str(path))
            rows += [[name, "paper", *figures], [name, "ours", content["size"], content["sentences"], content["words"]]]
    return markdown_table(["Corpus", "Source", "Passages", "Sentences", "Words"], rows)

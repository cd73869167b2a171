"""The tables and plots of `hf-lld reproduce lld`, with table 2: how many pairs of SST-1 texts a similarity covers."""

import json
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from hf_lld.audit.options import DEFAULT_ENCODER
from hf_lld.classification.families import family_of
from hf_lld.corpora.loading import load_dataset
from hf_lld.guidance import TextSimilarity
from hf_lld.guidance.similarity import TokenIds, count_pairs, flatten
from hf_lld.io.storage import require_known_format, write_text
from hf_lld.reproduce import papers
from hf_lld.reproduce.grids import LLD_METHODS
from hf_lld.reproduce.plots import plot_accuracy_against_noise
from hf_lld.reproduce.runs import Run, grouped
from hf_lld.reproduce.summaries import column, markdown_table, mean_and_spread, paired_gains
from hf_lld.wording import markdown_text

FORMAT_VERSION = 1
THRESHOLDS = (0.0, 0.3, 0.5)
SAMPLED_ROWS = 2_000
# The paper's word overlap levels off at 1/50, as if each text were compared with its batch of 50, itself included.
BATCH_SIZE = 50
MEASURES = ("share", "mean", "batch_share")
SETTINGS = ("epochs", "learning_rate", "train_rows", "word_vectors")
PAIRING = ("dataset", "noise_rate", "seed", "fold")
INTRODUCTION = f"""# Noisy labels

Written from `runs.jsonl` by `hf-lld reproduce lld`. Test accuracy in per cent, as the mean ± the standard deviation
of the runs.

- **Stopped**: at the best accuracy on the noisy validation labels, the same rule for every method.
- **Last**: at the last step.
- **Gain**: stopped, less plain training with the same seed, fold and flips.
- **Audit-stopped**: by the rule that `hf-lld train` uses for consensus.
- †: draws on the pretrained encoder `{DEFAULT_ENCODER}`, which the other methods lack.

Consensus also fits a pretrained model's last layer before the first step. Where the paper has word2vec, TextCNN starts
from random vectors, and `lld-dw` takes MiniLM's input embeddings, unless word vectors are named."""
COVERAGE_NOTE = f"""**Share**: of the pairs of two texts, those above β. **Mean**: their similarity, with the others
as 0. **Batch share**: the share in a batch of {BATCH_SIZE}, where each text is also paired with itself."""


def write_lld_report(runs: Sequence[Run], folder: Path) -> None:
    """Write `tables.md`, and a plot for each model that was run with flipped labels."""
    sections = [INTRODUCTION]
    for (model,), of_model in grouped(runs, "model").items():
        panels = _panels(of_model)
        sections.append(f"## {markdown_text(model)}")
        if flipped := {title: some for title, some in panels.items() if some[0]["noise_rate"] is not None}:
            picture = re.sub(r"[^\w-]+", "-", model).strip("-")[-100:] + ".png"
            plot_accuracy_against_noise(model, flipped, folder / picture)
            sections.append(f"![Accuracy against noise]({picture})")
        if len(flipped) > 1:
            sections += ["### Gain over all the tables below", _overall_table(list(flipped.values()))]
        for title, some in panels.items():
            sections += [f"### {markdown_text(title)}", _corpus_table(some)]
    if (folder / "coverage.json").is_file():
        sections += ["## Coverage on SST-1", COVERAGE_NOTE, _coverage_table(folder / "coverage.json")]
    write_text(folder / "tables.md", "\n\n".join(sections) + "\n")


def _panels(runs: Sequence[Run]) -> dict[str, list[Run]]:
    """One model's runs that may be compared, under a title that names their corpus and any changed settings."""
    panels: dict[str, list[Run]] = {}
    for run in runs:
        shapes_model = family_of(run["model"]).built_from_texts
        changed = [name for name in SETTINGS if run[name] and (name != "word_vectors" or shapes_model)]
        settings = [f"{name.replace('_', ' ')} {_short(run[name])}" for name in changed]
        panels.setdefault(", ".join([run["dataset"], *settings]), []).append(run)
    return dict(sorted(panels.items()))


def _short(value: float | str) -> str:
    return Path(value).name if isinstance(value, str) else f"{value:g}"


def _corpus_table(runs: Sequence[Run]) -> str:
    plain = [run for run in runs if run["method"] == "plain"]
    rows = []
    ordered = sorted(runs, key=lambda run: (run["noise_rate"] or 0, LLD_METHODS.index(run["method"])))
    for (rate, method, vectors), cell in grouped(ordered, "noise_rate", "method", "word_vectors").items():
        model = cell[0]["model"]
        paper = papers.lld_accuracy(model, cell[0]["dataset"], method, rate)
        name = _name(method, model)
        if vectors and not family_of(model).built_from_texts:
            name += f" ({_short(vectors)})"
        gains = [] if method == "plain" else paired_gains(cell, plain, *PAIRING)
        scores = [column(cell, "accuracy"), column(cell, "last_accuracy"), mean_and_spread(gains, "+.1f")]
        noise = "real" if rate is None else _percent(rate)
        rows.append([noise, name, len(cell), paper and f"{paper:.1f}", *scores, column(cell, "audit_stopped_accuracy")])
    return markdown_table(["Noise", "Method", "Runs", "Paper", "Stopped", "Last", "Gain", "Audit-stopped"], rows)


def _overall_table(panels: Sequence[Sequence[Run]]) -> str:
    gains: dict[str, dict[float, list[float]]] = {method: {} for method in LLD_METHODS[1:]}
    for runs in panels:
        plain = [run for run in runs if run["method"] == "plain"]
        for (method, rate), cell in grouped(runs, "method", "noise_rate").items():
            if method != "plain":
                gains[method].setdefault(rate, []).extend(paired_gains(cell, plain, *PAIRING))
    rates = sorted({rate for by_rate in gains.values() for rate in by_rate})
    rows = [
        [_name(method, panels[0][0]["model"]), *(_gain_cell(by_rate.get(rate, [])) for rate in rates)]
        for method, by_rate in gains.items()
        if by_rate
    ]
    return markdown_table(["Method", *map(_percent, rates)], rows) if rows else "No method was run beside plain."


def _gain_cell(gains: Sequence[float]) -> str:
    ahead = sum(gain > 0 for gain in gains)
    return f"{mean_and_spread(gains, '+.1f')}, ahead in {ahead} of {len(gains)}" if gains else ""


def _coverage_table(path: Path) -> str:
    content = json.loads(path.read_text(encoding="utf-8"))
    require_known_format(content["format_version"], FORMAT_VERSION, str(path))
    rows = []
    for name, figures in papers.LLD_COVERAGE.items():
        rows.append([name, "paper", "", *figures])
        for line in (line for line in content["lines"] if line["similarity"].startswith(name)):
            described = [line["similarity"], line["rows"]]
            rows += [[*described, measure.replace("_", " "), *line[measure]] for measure in MEASURES]
    return markdown_table(["Similarity", "Rows", "Measure", *(f"β = {beta:g}" for beta in content["thresholds"])], rows)


def _name(method: str, model: str) -> str:
    return f"{method} †" if method == "consensus" and model != DEFAULT_ENCODER else method


def _percent(rate: float) -> str:
    return f"{100 * rate:g}%"


def coverage() -> dict[str, object]:
    """The content of `coverage.json`. The paper names neither the rows nor the measure clearly, so it has each."""
    lines = []
    for unit in ("phrases", "sentences"):
        train = load_dataset("sst1", phrases=unit == "phrases")["train"]
        ids: dict[str, int] = {}
        texts = [[ids.setdefault(word, len(ids)) for word in text.lower().split()] for text in train["text"][:]]
        sample = [texts[row] for row in np.random.default_rng(0).permutation(len(texts))[:SAMPLED_ROWS]]
        similarities = {
            "explicit": word_overlap(sample),
            "LLD": TextSimilarity(texts, train["label"][:])(sample),
            "LLD, negative weights kept": TextSimilarity(texts, train["label"][:], negative_weights=True)(sample),
        }
        lines += [{"similarity": name, "rows": unit, **covered(matrix)} for name, matrix in similarities.items()]
    return {"format_version": FORMAT_VERSION, "thresholds": THRESHOLDS, "lines": lines}


def word_overlap(texts: Sequence[TokenIds]) -> np.ndarray:
    """The Jaccard index of every two texts' sets of words."""
    tokens, owners = flatten(texts)
    present = (count_pairs(owners, tokens, (len(texts), int(tokens.max()) + 1)) > 0).astype(np.float64)
    shared = (present @ present.T).toarray()
    return shared / np.maximum(shared.diagonal()[:, None] + shared.diagonal() - shared, 1)


def covered(similarity: np.ndarray) -> dict[str, list[float]]:
    """Three measures for each threshold.

    They are the `share` of pairs above it, the `mean` similarity with the others counted as 0, and the `batch_share`
    to expect in a random batch where each text is also paired with itself.
    """
    above = np.array(THRESHOLDS)[:, None]
    pairs = similarity[np.triu_indices(len(similarity), k=1)]
    share = np.mean(pairs > above, axis=1)
    batch_share = (np.mean(similarity.diagonal() > above, axis=1) + (BATCH_SIZE - 1) * share) / BATCH_SIZE
    values = (share, np.mean(np.where(pairs > above, pairs, 0), axis=1), batch_share)
    return {name: [round(float(one), 4) for one in value] for name, value in zip(MEASURES, values, strict=True)}

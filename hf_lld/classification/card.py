"""What `hf-lld train` says of its classifier, on the model card and on the screen."""

from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

from huggingface_hub import EvalResult, ModelCardData

from hf_lld.audit.api import LabelAudit
from hf_lld.classification.families import family_of
from hf_lld.classification.recipe import METHODS
from hf_lld.classification.scores import ClassScores
from hf_lld.version import __version__
from hf_lld.wording import counted, markdown_text

_SCORES = ("Precision", "Recall", "F1")
CLASSES_ON_SCREEN = 20


class Wording(NamedTuple):
    """For a kind of label: its first score, the heading of its table, and how to use the model."""

    metric: str
    metric_title: str
    header: tuple[str, ...]
    pipeline: str = "text-classification"
    arguments: str = "truncation=True"


WORDINGS = {
    "single_label": Wording("accuracy", "accuracy", ("Class", *_SCORES, "Rows")),
    "multi_label": Wording("micro_f1", "micro-F1", ("Tag", *_SCORES, "Rows"), arguments="truncation=True, top_k=None"),
    "tokens": Wording(
        "entity_f1", "entity F1", ("Type", *_SCORES, "Entities"), "token-classification", 'aggregation_strategy="first"'
    ),
}


def scores_summary(metrics: dict[str, Any]) -> str:
    """Plain text, from the content of `metrics.json`. Of many classes it shows the weakest."""
    lines, by_class = _overall_lines(metrics), _classes(metrics)
    if len(by_class) > CLASSES_ON_SCREEN:
        lines.append(f"The {CLASSES_ON_SCREEN} weakest of {len(by_class):,} classes (all are in metrics.json):")
        by_class = sorted(by_class, key=lambda line: line["f1"])[:CLASSES_ON_SCREEN]
    if by_class:
        table = [_wording(metrics).header, *map(_cells, by_class)]
        width = max(len(name) for name, *_ in table)
        lines += [f"  {name:{width}}" + "".join(f"{cell:>11}" for cell in cells) for name, *cells in table]
    return "\n".join(lines)


def classifier_card(metrics: dict[str, Any], data_name: str, audit: LabelAudit | None) -> str:
    """Markdown with Hub metadata, from the content of `metrics.json`."""
    model, family = metrics["model"], family_of(metrics["model"])
    trust = ", trust_remote_code=True" if family.built_from_texts else ""
    wording = _wording(metrics)
    title = wording.metric_title[0].upper() + wording.metric_title[1:]
    first_score = ("f1" if wording.metric.endswith("f1") else "accuracy", title, f"test_{wording.metric}")
    results = [
        EvalResult(
            wording.pipeline, "custom", f"Test set for {data_name}", kind, round(metrics[key], 4), metric_name=name
        )
        for kind, name, key in [first_score, ("f1", "Macro-F1", "test_macro_f1")]
        if key in metrics
    ]
    metadata = ModelCardData(
        library_name="transformers",
        pipeline_tag=wording.pipeline,
        base_model=None if family.built_from_texts or Path(model).is_dir() else model,
        tags=["hf_lld", "noisy-labels", metrics["method"]],
        model_name=f"Classifier for {data_name}",
        eval_results=results or None,
    )
    scores = [f"- {line}." for line in _overall_lines(metrics)] or ["No rows were held out, so nothing was measured."]
    if by_class := _classes(metrics):
        scores += ["", f"| {' | '.join(wording.header)} |", "|---" * len(wording.header) + "|"]
        scores += [f"| {' | '.join(map(markdown_text, _cells(line)))} |" for line in by_class]
    first, *others = map(markdown_text, metrics["text_columns"])
    example, columns = '"Your text"', ""
    if others:
        example = '{"text": "Your first text", "text_pair": "Your second text"}'
        columns = f"`text` is the column {first}, and `text_pair` is {', then on a new line '.join(others)}.\n"
    if wording.metric == "micro_f1":
        columns += "A tag applies if its score is above 0.5.\n"
    settings = "\n".join(f"| {name} | {markdown_text(value)} |" for name, value in metrics["settings"].items())
    findings = ""
    if audit is not None:
        findings = (
            f"Training corrected {counted(metrics['corrected_train_rows'], 'row')}, by an audit of the training rows "
            f"alone. The audit of all rows: {markdown_text(audit)}"
        )
        pattern = metrics["train_pattern"]
        if pattern["note"]:
            findings += f"\n\nIn training, a pattern of errors in {counted(pattern['rows'], 'row')} was proposed. "
            findings += pattern["note"]
    limit = metrics["settings"]["max_length"]
    unread = f" Text beyond {limit} tokens is not read." if limit else ""
    libraries = ", ".join(f"{name} {version(name)}" for name in ("transformers", "torch"))
    return f"""---
{metadata.to_yaml()}
---

# Classifier for {markdown_text(data_name)}

{markdown_text(family.title(model))}, trained with hf_lld on labels that may be partly wrong.
{METHODS[metrics["method"]].description}

```python
from transformers import pipeline

classify = pipeline("{wording.pipeline}", model="this folder or repository"{trust})
classify({example}, {wording.arguments})
```

{columns}Labels: {", ".join(map(markdown_text, metrics["labels"]))}.

## Results

{chr(10).join(scores)}

## Training data

{metrics["train_rows"]:,} rows of {markdown_text(data_name)}, {metrics["reviewed_rows"]:,} of them reviewed. The data's
licence was not recorded: check it, and the base model's, before you share this model.

{findings}

## Settings

| Setting | Value |
|---|---|
| seed | {metrics["seed"]} |
| kept step | {metrics["kept_step"]} of {metrics["steps"]} |
{settings}

hf_lld {__version__}, {libraries}.

## Limits

The model knows only these labels and this kind of text. Label errors that follow a pattern are learned as if they
were right, unless the pattern was found and confirmed.{unread}
"""


def _wording(metrics: dict[str, Any]) -> Wording:
    return WORDINGS[metrics.get("task", "single_label")]


def _overall_lines(metrics: dict[str, Any]) -> list[str]:
    lines, (metric, title, *_) = [], _wording(metrics)
    if metrics["validation_rows"]:
        trust = "trusted" if metrics.get("validation_is_trusted") else "given, possibly wrong,"
        lines.append(
            f"Against the {trust} labels of {metrics['validation_rows']:,} validation rows: "
            f"{title} {metrics[f'validation_{metric}']:.1%}, macro-F1 {metrics['validation_macro_f1']:.1%}"
        )
    if "test_rows" in metrics:
        low, high = metrics["test_accuracy_interval"]
        detail = f"95% interval {low:.1%} to {high:.1%}"
        if "test_precision" in metrics:
            detail = f"precision {metrics['test_precision']:.1%}, recall {metrics['test_recall']:.1%}"
        lines.append(
            f"Test {title}: {metrics[f'test_{metric}']:.1%} ({detail}), "
            f"macro-F1 {metrics['test_macro_f1']:.1%}, on {counted(metrics['test_rows'], 'row')} with one seed"
        )
    if metrics.get("test_copied_rows") and "test_without_copies_rows" in metrics:
        lines.append(
            f"Without {counted(metrics['test_copied_rows'], 'test row')} the same as a training row, or nearly: "
            f"{title} {metrics[f'test_without_copies_{metric}']:.1%}, "
            f"macro-F1 {metrics['test_without_copies_macro_f1']:.1%}"
        )
    return lines


def _classes(metrics: dict[str, Any]) -> list[ClassScores]:
    """Of the test rows, or else of the validation rows."""
    return metrics.get("test_classes") or metrics.get("validation_classes") or []


def _cells(line: ClassScores) -> tuple[str, ...]:
    shares = (f"{share:.1%}" for share in (line["precision"], line["recall"], line["f1"]))
    return " ".join(line["label"].split()), *shares, f"{line['rows']:,}"

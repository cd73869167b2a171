"""What `hf-lld train` says of its classifier, on the model card and on the screen.

Every function here takes `metrics`, which is the content of `metrics.json`.
"""

from importlib.metadata import version
from pathlib import Path
from typing import Any

from huggingface_hub import EvalResult, ModelCardData

from hf_lld.audit.api import LabelAudit
from hf_lld.classification.families import family_of
from hf_lld.classification.recipe import METHODS
from hf_lld.classification.scores import ClassScores
from hf_lld.trainers.kinds.choosing import KINDS_BY_TASK_NAME
from hf_lld.trainers.kinds.kind import LabelKind
from hf_lld.version import __version__
from hf_lld.wording import counted, markdown_text

CLASSES_ON_SCREEN = 20


def scores_summary(metrics: dict[str, Any]) -> str:
    """Return the scores as plain text for the screen. Of many classes, only the weakest are shown."""
    lines = _overall_lines(metrics)
    by_class = _scores_by_class(metrics)
    if len(by_class) > CLASSES_ON_SCREEN:
        lines.append(f"The {CLASSES_ON_SCREEN} weakest of {len(by_class):,} classes (all are in metrics.json):")
        by_class = sorted(by_class, key=lambda scores: scores["f1"])[:CLASSES_ON_SCREEN]
    if by_class:
        table = [_table_header(metrics), *map(_table_cells, by_class)]
        width = max(len(name) for name, *_ in table)
        lines += [f"  {name:{width}}" + "".join(f"{cell:>11}" for cell in cells) for name, *cells in table]
    return "\n".join(lines)


def classifier_card(
    metrics: dict[str, Any], settings: dict[str, object], data_name: str, audit: LabelAudit | None
) -> str:
    """Return the model card, as Markdown with the Hub's metadata. It lists the `settings` that were in force."""
    model = metrics["model"]
    findings = "" if audit is None else _findings(metrics, audit)
    setting_rows = "\n".join(f"| {name} | {markdown_text(value)} |" for name, value in settings.items())
    limit = metrics["settings"]["max_length"]
    unread = f" Text beyond {limit} tokens is not read." if limit else ""
    libraries = ", ".join(f"{name} {version(name)}" for name in ("transformers", "torch"))
    return f"""---
{_hub_metadata(metrics, data_name).to_yaml()}
---

# Classifier for {markdown_text(data_name)}

{markdown_text(family_of(model).title(model))}, trained with hf_lld on labels that may be partly wrong.
{METHODS[metrics["method"]].description}

{_usage(metrics)}

## Results

{_results(metrics)}

## Training data

{metrics["train_rows"]:,} rows of {markdown_text(data_name)}, {metrics["reviewed_rows"]:,} of them reviewed. The data's
licence was not recorded: check it, and the base model's, before you share this model.

{findings}

## Settings

| Setting | Value |
|---|---|
| seed | {metrics["seed"]} |
| kept step | {metrics["kept_step"]} of {metrics["steps"]} |
{setting_rows}

hf_lld {__version__}, {libraries}.

## Limits

The model knows only these labels and this kind of text. Label errors that follow a pattern are learned as if they
were right, unless the pattern was found and confirmed.{unread}
"""


def _hub_metadata(metrics: dict[str, Any], data_name: str) -> ModelCardData:
    """Return the card's metadata, with the test scores if there are any."""
    kind = _kind(metrics)
    model = metrics["model"]
    main_title = kind.wording.metric[0].upper() + kind.wording.metric[1:]
    results = [
        EvalResult(
            task_type=kind.wording.pipeline,
            dataset_type="custom",
            dataset_name=f"Test set for {data_name}",
            metric_type="f1" if name.endswith("f1") else "accuracy",
            metric_value=round(metrics[f"test_{name}"], 4),
            metric_name=title,
        )
        for name, title in {kind.metric: main_title, "macro_f1": "Macro-F1"}.items()
        if f"test_{name}" in metrics
    ]
    is_on_hub = not family_of(model).built_from_texts and not Path(model).is_dir()
    return ModelCardData(
        library_name="transformers",
        pipeline_tag=kind.wording.pipeline,
        base_model=model if is_on_hub else None,
        tags=["hf_lld", "noisy-labels", metrics["method"]],
        model_name=f"Classifier for {data_name}",
        eval_results=results or None,
    )


def _usage(metrics: dict[str, Any]) -> str:
    """Return the card's code for running the model, with what its inputs and its labels are."""
    wording = _kind(metrics).wording
    trust = ", trust_remote_code=True" if family_of(metrics["model"]).built_from_texts else ""
    first, *others = map(markdown_text, metrics["text_columns"])
    example = '"Your text"'
    columns = ""
    if others:
        example = '{"text": "Your first text", "text_pair": "Your second text"}'
        columns = f"`text` is the column {first}, and `text_pair` is {', then on a new line '.join(others)}.\n"
    return f"""```python
from transformers import pipeline

classify = pipeline("{wording.pipeline}", model="this folder or repository"{trust})
classify({example}, {wording.pipeline_arguments})
```

{columns}{wording.reading_note}Labels: {", ".join(map(markdown_text, metrics["labels"]))}."""


def _results(metrics: dict[str, Any]) -> str:
    """Return the card's scores: a list of the overall ones, and a table by class."""
    lines = [f"- {line}." for line in _overall_lines(metrics)] or ["No rows were held out, so nothing was measured."]
    by_class = _scores_by_class(metrics)
    if by_class:
        header = _table_header(metrics)
        lines += ["", f"| {' | '.join(header)} |", "|---" * len(header) + "|"]
        lines += [f"| {' | '.join(map(markdown_text, _table_cells(scores)))} |" for scores in by_class]
    return "\n".join(lines)


def _findings(metrics: dict[str, Any], audit: LabelAudit) -> str:
    """Return the card's account of what training corrected, and of what the audit of all rows found."""
    findings = (
        f"Training corrected the labels of {counted(metrics['corrected_train_rows'], 'row')}, following an audit of "
        f"the training rows alone. An audit of all the rows gave this summary: {markdown_text(audit)}"
    )
    pattern = metrics["train_pattern"]
    if pattern["note"]:
        findings += f"\n\nThe audit for training proposed a pattern of errors in {counted(pattern['rows'], 'row')}. "
        findings += pattern["note"]
    return findings


def _overall_lines(metrics: dict[str, Any]) -> list[str]:
    """Return a line of scores for the validation rows, for the test rows, and for those that copy no training row."""
    kind = _kind(metrics)
    metric = kind.metric
    title = kind.wording.metric
    lines = []
    if metrics["validation_rows"]:
        trust = "with trusted labels" if metrics.get("validation_is_trusted") else "whose labels may be wrong"
        lines.append(
            f"Validation {title}: {metrics[f'validation_{metric}']:.1%}, "
            f"macro-F1 {metrics['validation_macro_f1']:.1%}, on {counted(metrics['validation_rows'], 'row')} {trust}"
        )
    if "test_rows" in metrics:
        low, high = metrics["test_accuracy_interval"]
        detail = f"95% interval {low:.1%} to {high:.1%}"
        if "test_precision" in metrics:
            detail = f"precision {metrics['test_precision']:.1%}, recall {metrics['test_recall']:.1%}"
        lines.append(
            f"Test {title}: {metrics[f'test_{metric}']:.1%} ({detail}), "
            f"macro-F1 {metrics['test_macro_f1']:.1%}, on {counted(metrics['test_rows'], 'row')}, from one training run"
        )
    if metrics.get("test_copied_rows") and "test_without_copies_rows" in metrics:
        lines.append(
            f"Without the {counted(metrics['test_copied_rows'], 'test row')} whose text copies or nearly copies a "
            "training row: "
            f"{title} {metrics[f'test_without_copies_{metric}']:.1%}, "
            f"macro-F1 {metrics['test_without_copies_macro_f1']:.1%}"
        )
    return lines


def _kind(metrics: dict[str, Any]) -> LabelKind:
    """Return the kind of label that the classifier was trained on."""
    return KINDS_BY_TASK_NAME[metrics["task"]]


def _scores_by_class(metrics: dict[str, Any]) -> list[ClassScores]:
    """Return each class's scores on the test rows, or else on the validation rows."""
    return metrics.get("test_classes") or metrics.get("validation_classes") or []


def _table_header(metrics: dict[str, Any]) -> tuple[str, ...]:
    """Return the headings of the table of scores by class."""
    wording = _kind(metrics).wording
    return wording.class_heading, "Precision", "Recall", "F1", wording.count_heading


def _table_cells(scores: ClassScores) -> tuple[str, ...]:
    """Return one class's row of the table of scores."""
    shares = (f"{share:.1%}" for share in (scores["precision"], scores["recall"], scores["f1"]))
    return " ".join(scores["label"].split()), *shares, f"{scores['rows']:,}"

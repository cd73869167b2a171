"""The model card of a classifier from `hf-lld train`."""

from importlib.metadata import version
from pathlib import Path
from typing import Any

from huggingface_hub import EvalResult, ModelCardData

from hf_lld.audit.result import LabelAudit
from hf_lld.classification.families import family_of
from hf_lld.classification.methods import METHODS
from hf_lld.version import __version__
from hf_lld.wording import markdown_text


def classifier_card(metrics: dict[str, Any], data_name: str, audit: LabelAudit | None) -> str:
    """Markdown with Hub metadata, from the content of `metrics.json`."""
    model, family = metrics["model"], family_of(metrics["model"])
    trust = ", trust_remote_code=True" if family.built_from_texts else ""
    tested = "test_accuracy" in metrics
    result = EvalResult(
        task_type="text-classification",
        dataset_type="custom",
        dataset_name=f"Test set for {data_name}",
        metric_type="accuracy",
        metric_value=round(metrics.get("test_accuracy", 0), 4),
    )
    metadata = ModelCardData(
        library_name="transformers",
        pipeline_tag="text-classification",
        base_model=None if family.built_from_texts or Path(model).is_dir() else model,
        tags=["hf_lld", "noisy-labels", metrics["method"]],
        model_name=f"Classifier for {data_name}",
        eval_results=[result] if tested else None,
    )
    results = []
    if tested:
        low, high = metrics["test_accuracy_interval"]
        results.append(
            f"- Test accuracy: **{metrics['test_accuracy']:.1%}** on {metrics['test_rows']:,} rows "
            f"(95% interval {low:.1%} to {high:.1%}; one seed)."
        )
    if metrics["validation_accuracy"] is not None:
        results.append(
            f"- Agreement with the given, possibly wrong, labels of {metrics['validation_rows']:,} validation rows: "
            f"{metrics['validation_accuracy']:.1%}."
        )
    settings = "\n".join(f"| {name} | {markdown_text(value)} |" for name, value in metrics["settings"].items())
    libraries = ", ".join(f"{name} {version(name)}" for name in ("transformers", "torch"))
    return f"""---
{metadata.to_yaml()}
---

# Classifier for {markdown_text(data_name)}

{markdown_text(family.title(model))}, trained with hf_lld on labels that may be partly wrong.
{METHODS[metrics["method"]].description}

```python
from transformers import pipeline

classify = pipeline("text-classification", model="this folder or repository"{trust})
classify("Your text", truncation=True)
```

Labels: {", ".join(map(markdown_text, metrics["labels"]))}.

## Results

{chr(10).join(results) or "No rows were held out, so nothing was measured."}

## Training data

{metrics["train_rows"]:,} rows of {markdown_text(data_name)}, {metrics["reviewed_rows"]:,} of them reviewed. The data's
licence was not recorded: check it, and the base model's, before you share this model.

{"" if audit is None else markdown_text(audit)}

## Settings

| Setting | Value |
|---|---|
| seed | {metrics["seed"]} |
| kept step | {metrics["kept_step"]} of {metrics["steps"]} |
{settings}

hf_lld {__version__}, {libraries}.

## Limits

The model knows only these labels and this kind of text. Label errors that follow a pattern are learned as if they
were right, unless rows were reviewed. Text beyond {metrics["settings"]["max_length"]} tokens is not read.
"""

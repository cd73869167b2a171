"""InsertGNN's model card."""

import hashlib
import os
from importlib.metadata import version
from pathlib import Path

from huggingface_hub import EvalResult, ModelCard, ModelCardData
from transformers import PreTrainedModel

from .configuration_insertgnn import Result, is_local

TAGS = ["hf_lld", "insertgnn", "sentence-insertion"]
OUR_NOTICE = "<!-- Written afresh by every save. Delete this line to keep your own edits. -->"
BLANK_FORM_NOTICE = "This model card has been automatically generated."

CARD = """\
---
{metadata}
---

{notice}

# InsertGNN for sentence insertion

Given a passage and a sentence, this model says where the sentence belongs. It is the network of
*InsertGNN: Can Graph Neural Networks Outperform Humans in TOEFL Sentence Insertion Problem?* (Wu and Bai, 2021), as
built by `hf_lld`. The checkpoint holds only the small network; the frozen models below are downloaded on first use.

## Use

```python
from hf_lld import InsertGNNForSentenceInsertion
from transformers import pipeline

model = InsertGNNForSentenceInsertion.from_pretrained("FOLDER_OR_REPOSITORY")
insert = pipeline("sentence-insertion", model=model)
insert(context="Bees visit flowers. They carry it home.", sentence="There they gather nectar.")
```

Without `hf_lld`, `AutoModel.from_pretrained(..., trust_remote_code=True)` loads the network. It then takes features,
not text, and needs `torch-geometric`.

## Training data

{data}

## Results

{results}

## Settings

| Setting | Value |
|---|---|
| Frozen sentence encoder | `{config.encoder}` |
| Frozen language model | {language_model} |
| Frozen order model | {order_model} |
| Stages | {stages} |
| Loss | {config.slot_loss}, weighted {config.loss_weights} |
| Temperature | {config.temperature:.3f} |
| Format version | {config.format_version} |
| Libraries | {libraries} |

## Limits

- The slots' probabilities take it that the sentence belongs somewhere. An answer's `fit`, if it has one, says whether
  it does, and judges the topic and the wording, not the facts.
- Its probabilities are calibrated, if at all, for text like its training data.
- It reads only the languages that its frozen models know.
- The frozen models may have seen any public test passage in pretraining.
"""


def weights_digest(model: PreTrainedModel) -> str:
    """Return a fingerprint that ties measured results to the weights that earned them."""
    digest = hashlib.sha256()
    for _, tensor in sorted(model.state_dict().items()):
        digest.update(tensor.detach().float().cpu().numpy().tobytes())
    return digest.hexdigest()[:16]


def write_card(folder: str | os.PathLike[str], model: PreTrainedModel) -> None:
    """Write README.md, unless the folder has one that somebody wrote."""
    path = Path(folder) / "README.md"
    tags: list[str] = []
    if path.exists():
        content = path.read_text(encoding="utf-8", errors="replace")
        if OUR_NOTICE not in content and not _is_blank_form(content):
            return
        tags = ModelCard(content).data.get("tags") or []
    path.write_text(render_card(model, tags), encoding="utf-8")


def render_card(model: PreTrainedModel, tags: list[str]) -> str:
    """Return the model card as Markdown. It lists results only if they were measured on these very weights."""
    config = model.config.without_local_paths()
    report = config.training_report or {}
    results = report.get("results", []) if report.get("weights") == weights_digest(model) else []
    # One name, since the Hub takes a model with several for a merge of them.
    base = model.config.language_model or model.config.encoder
    metadata = ModelCardData(
        library_name="transformers",
        tags=list(dict.fromkeys([*tags, *TAGS])),
        base_model=None if is_local(base) else base,
        model_name="InsertGNN" if results else None,
        eval_results=[_hub_result(result) for result in results] or None,
    )
    return CARD.format(
        metadata=metadata.to_yaml(),
        notice=OUR_NOTICE,
        config=config,
        data=report.get("data", "Not recorded."),
        results=_results_table(results) if results else "None were measured for these weights.",
        language_model=f"`{config.language_model}`" if config.language_model else "none",
        order_model=f"`{config.order_model}`" if config.order_model else "none",
        stages=", ".join(config.stages) or "none",
        libraries=", ".join(f"{name} {version(name)}" for name in ("transformers", "torch", "torch-geometric")),
    )


def _hub_result(result: Result) -> EvalResult:
    return EvalResult(
        task_type="sentence-insertion",
        dataset_type=result["name"].lower().replace(" ", "-"),
        dataset_name=result["name"],
        metric_type="accuracy",
        metric_value=round(result["accuracy"], 4),
    )


def _results_table(results: list[Result]) -> str:
    lines = ["| Questions | Count | Accuracy | 95% interval | Language model alone |", "|---|---|---|---|---|"]
    for result in results:
        low, high = result["interval"]
        alone = f"{result['language_model_alone']:.1%}" if "language_model_alone" in result else "-"
        cells = [result["name"], f"{result['questions']:,}", f"{result['accuracy']:.1%}", f"{low:.1%} to {high:.1%}"]
        lines.append(f"| {' | '.join(cells)} | {alone} |")
    return "\n".join(lines)


def _is_blank_form(content: str) -> bool:
    if BLANK_FORM_NOTICE not in content:
        return False
    form_lines = set(ModelCard.from_template(ModelCardData()).text.splitlines())
    return all(line in form_lines or line.endswith(BLANK_FORM_NOTICE) for line in ModelCard(content).text.splitlines())

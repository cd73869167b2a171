"""TextCNN's model card. This file is copied beside saved weights, so it must not import hf_lld."""

import os
from pathlib import Path

from huggingface_hub import CardData, ModelCard, ModelCardData, hf_hub_download

from .configuration_textcnn import TextCNNConfig

TAGS = ["hf_lld", "textcnn"]
BLANK_FORM_NOTICE = "This model card has been automatically generated."

CARD = """\
---
{metadata}
---

# TextCNN text classifier

The model of [Convolutional Neural Networks for Sentence Classification](https://aclanthology.org/D14-1181/)
(Kim, 2014), as built by `hf_lld`.

## Use

```python
from transformers import pipeline

classify = pipeline("text-classification", model="FOLDER_OR_REPOSITORY", trust_remote_code=True)
classify("A text to classify.")
```

With `hf_lld` installed, `from hf_lld import TextCNNForSequenceClassification` makes `trust_remote_code` unnecessary.

## Labels

{labels}

## Settings

| Setting | Value |
|---|---|
| Vocabulary | {config.vocab_size} tokens |
| Word vectors | {config.embedding_size} dimensions, {vectors} |
| Filters | {config.num_filters} for each width of {config.filter_widths} |
| Dropout | {config.dropout} |
| Limit on the norm of a class's weights | {config.max_norm} |
| Format version | {config.format_version} |

## Limits

The model knows only the words of its vocabulary, and sees at most {widest} of them at a time. This card was written
from the configuration, so it says nothing of the training data or of accuracy.
"""


def write_card_if_missing(folder: str | os.PathLike[str], config: TextCNNConfig) -> None:
    """Write README.md, unless the folder has one that is more than transformers' blank form."""
    path = Path(folder) / "README.md"
    if not path.exists():
        path.write_text(_card(ModelCardData(library_name="transformers"), config), encoding="utf-8")
    elif _is_blank_form(content := path.read_text(encoding="utf-8", errors="replace")):
        path.write_text(_card(ModelCard(content).data, config), encoding="utf-8")


def push_card_if_missing(repo_id: str, revision: str | None, token: str | None, config: TextCNNConfig) -> None:
    """Replace the blank form that transformers pushes where a repository has no card."""
    pushed = ModelCard.load(hf_hub_download(repo_id, "README.md", revision=revision, token=token))
    if _is_blank_form(pushed.content):
        ModelCard(_card(pushed.data, config)).push_to_hub(repo_id, token=token, revision=revision)


def _card(metadata: CardData, config: TextCNNConfig) -> str:
    metadata["tags"] = list(dict.fromkeys([*(metadata.get("tags") or []), *TAGS]))
    metadata["pipeline_tag"] = "text-classification"
    return CARD.format(
        metadata=metadata.to_yaml(),
        config=config,
        labels="\n".join(f"- {index}: `{label}`" for index, label in sorted(config.id2label.items())),
        vectors="static" if config.static_embeddings else "tuned in training",
        widest=max(config.filter_widths),
    )


def _is_blank_form(content: str) -> bool:
    if BLANK_FORM_NOTICE not in content:
        return False
    form_lines = set(ModelCard.from_template(ModelCardData()).text.splitlines())
    return all(line in form_lines or line.endswith(BLANK_FORM_NOTICE) for line in ModelCard(content).text.splitlines())

"""Loading a classifier with its tokenizer, and turning texts into its input."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from datasets import Dataset
from transformers import (
    AutoModelForSequenceClassification,
    AutoTokenizer,
    PreTrainedModel,
    PreTrainedTokenizerBase,
)

from hf_lld.errors import InputError
from hf_lld.io.hub import explain_load_errors
from hf_lld.labels.texts import LabelledTexts
from hf_lld.wording import listed

TOKENIZE_ROWS = 4096
BLANK_TOKENIZER_PIECES = 2

Classifier = tuple[PreTrainedModel, PreTrainedTokenizerBase]
ModelTexts = tuple[Sequence[str], ...]


def load_trained_classifier(name: str, model_class: Any = AutoModelForSequenceClassification) -> Classifier:
    """Load a model that can classify as it is: not one whose head would start at random."""
    (model, tokenizer), missing = load_classifier(name, model_class)
    if missing:
        raise InputError(
            f"{name} lacks the weights {listed(sorted(missing), 2)}, so it is not a trained classifier. "
            "Name a folder that `hf-lld train` wrote."
        )
    if (problem := model.config.problem_type) == "regression" or (model.config.num_labels < 2 and problem is None):
        raise InputError(f"{name} is a regression model. Use one that gives classes, tags or entities.")
    return model, tokenizer


def load_classifier(name: str, model_class: Any, **options: object) -> tuple[Classifier, set[str]]:
    """A model, its tokenizer made ready to pad and to truncate, and the weights that the checkpoint lacked."""
    with explain_load_errors(name):
        model, report = model_class.from_pretrained(name, output_loading_info=True, **options)
    tokenizer = load_tokenizer(name)
    if tokenizer.pad_token is None:
        tokenizer.pad_token = tokenizer.eos_token
    if getattr(model.config, "pad_token_id", None) is None:
        model.config.pad_token_id = tokenizer.pad_token_id
    if model_class is not AutoModelForSequenceClassification:
        # A token's logits are looked up by its position.
        tokenizer.padding_side = "right"
    positions = getattr(model.config, "max_position_embeddings", None) or 0
    if 0 < positions < tokenizer.model_max_length:
        # RoBERTa's family starts counting positions at 2.
        tokenizer.model_max_length = positions - 2
    return (model, tokenizer), set(report["missing_keys"])


def load_tokenizer(name: str) -> PreTrainedTokenizerBase:
    with explain_load_errors(name):
        tokenizer = AutoTokenizer.from_pretrained(name)
    # Without its files, transformers makes one that knows no word, and every text then looks the same.
    if len(tokenizer) <= len(tokenizer.all_special_tokens) + BLANK_TOKENIZER_PIECES:
        raise InputError(f"{name} has no tokenizer files. Add the model's own with tokenizer.save_pretrained.")
    return tokenizer


def model_texts(data: LabelledTexts) -> ModelTexts:
    """A tokenizer takes a text or a pair. Of more columns, all but the first make the second text, a line each."""
    first, *others = data.columns.values()
    return (first, ["\n".join(parts) for parts in zip(*others, strict=True)]) if others else (first,)


def tokenized(tokenizer: PreTrainedTokenizerBase, *texts: Sequence[str], **columns: np.ndarray) -> Dataset:
    """Texts, or pairs of them, as model inputs, with a `length` column to batch by."""
    inputs: dict[str, list[list[int]]] = {}
    for start in range(0, len(texts[0]), TOKENIZE_ROWS):
        first, *second = (list(column[start : start + TOKENIZE_ROWS]) for column in texts)
        encoded = tokenizer(first, *second, truncation=True)
        # A tokenizer that adds no special tokens turns an empty text into no input at all.
        if not all(token_ids := encoded["input_ids"]):
            first = [text if row else tokenizer.pad_token for text, row in zip(first, token_ids, strict=True)]
            encoded = tokenizer(first, *second, truncation=True)
        for name, values in encoded.items():
            inputs.setdefault(name, []).extend(values)
    return Dataset.from_dict({**inputs, "length": [len(row) for row in inputs["input_ids"]], **columns})

"""Loading a classifier with its tokenizer, and turning texts into its input."""

from collections.abc import Sequence
from typing import Any

import torch
from datasets import Dataset
from transformers import AutoConfig, AutoModelForSequenceClassification, AutoTokenizer

from hf_lld.classification.recipe import TEXTCNN, Recipe
from hf_lld.errors import InputError
from hf_lld.io.hub import explain_load_errors
from hf_lld.textcnn.building import build_textcnn
from hf_lld.wording import listed

TOKENIZE_ROWS = 4096


def new_classifier(recipe: Recipe, texts: Sequence[str], names: Sequence[str]) -> tuple[Any, Any]:
    """A model with one output for each of `names`, and its tokenizer. TextCNN takes its vocabulary from `texts`."""
    if recipe.model == TEXTCNN:
        model, tokenizer = build_textcnn(
            texts, names, word_vectors=recipe.word_vectors, preprocessing=recipe.preprocessing
        )
    else:
        model, tokenizer, _ = _load(
            recipe.model,
            id2label=dict(enumerate(names)),
            label2id={name: position for position, name in enumerate(names)},
            problem_type="single_label_classification",
            ignore_mismatched_sizes=True,
            # Small updates vanish in weights that were published in half precision.
            dtype=torch.float32,
        )
    tokenizer.model_max_length = min(recipe.max_length, tokenizer.model_max_length)
    return model, tokenizer


def require_model(recipe: Recipe) -> None:
    """Refuse an unknown model before the audit runs, without loading its weights."""
    if recipe.model != TEXTCNN:
        with explain_load_errors(recipe.model):
            AutoConfig.from_pretrained(recipe.model)


def load_trained_classifier(name: str) -> tuple[Any, Any]:
    """Load a model that can classify as it is: not one whose head would start at random."""
    model, tokenizer, missing = _load(name)
    if missing:
        raise InputError(
            f"{name} lacks the weights {listed(sorted(missing), 2)}, so it is not a trained classifier. "
            "Name a folder that `hf-lld train` wrote."
        )
    if model.config.num_labels < 2 or model.config.problem_type == "multi_label_classification":
        raise InputError(f"{name} is a regression or multi-label model. Use a model that gives each text one class.")
    return model, tokenizer


def _load(name: str, **options: Any) -> tuple[Any, Any, set[str]]:
    """A model, its tokenizer made ready to pad and to truncate, and the weights that the checkpoint lacked."""
    with explain_load_errors(name):
        model, report = AutoModelForSequenceClassification.from_pretrained(name, output_loading_info=True, **options)
        tokenizer = AutoTokenizer.from_pretrained(name)
    if tokenizer.pad_token is None:
        tokenizer.pad_token = tokenizer.eos_token
    if getattr(model.config, "pad_token_id", None) is None:
        model.config.pad_token_id = tokenizer.pad_token_id
    positions = getattr(model.config, "max_position_embeddings", None) or 0
    if 0 < positions < tokenizer.model_max_length:
        # RoBERTa's family starts counting positions at 2.
        tokenizer.model_max_length = positions - 2
    return model, tokenizer, set(report["missing_keys"])


def tokenized(texts: Sequence[str], tokenizer: Any, **columns: Any) -> Dataset:
    """The texts as model inputs, with a `length` column to batch by."""
    inputs: dict[str, list[list[int]]] = {}
    for start in range(0, len(texts), TOKENIZE_ROWS):
        chunk = list(texts[start : start + TOKENIZE_ROWS])
        encoded = tokenizer(chunk, truncation=True)
        # A tokenizer that adds no special tokens turns an empty text into no input at all.
        empty = [position for position, token_ids in enumerate(encoded["input_ids"]) if not token_ids]
        if empty:
            for position in empty:
                chunk[position] = tokenizer.pad_token
            encoded = tokenizer(chunk, truncation=True)
        for name, values in encoded.items():
            inputs.setdefault(name, []).extend(values)
    return Dataset.from_dict({**inputs, "length": [len(row) for row in inputs["input_ids"]], **columns})

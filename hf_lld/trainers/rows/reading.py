"""Reading the tokens and labels of a whole dataset, in order and on one process."""

from collections.abc import Callable, Iterable, Iterator
from itertools import compress, islice

import datasets
import numpy as np
import pyarrow as pa
import torch
from transformers import DataCollatorWithPadding, DefaultDataCollator, default_data_collator

from hf_lld.errors import InputError
from hf_lld.patched_trainer import Batch
from hf_lld.trainers.batches import TOKENIZE_FIRST, TokenRows, is_token

Collator = Callable[[list], Batch]


def is_stream(dataset: object) -> bool:
    """Say whether a dataset can only be iterated over."""
    return isinstance(dataset, torch.utils.data.IterableDataset)


def sample_examples(dataset: datasets.Dataset, rows: int, limit: int) -> Iterator[object]:
    """Yield the first `rows` examples of any dataset, in order.

    If they are more than `limit`, yield a fixed random sample of that size, since a dataset may be sorted by class.
    """
    is_chosen = np.zeros(rows, dtype=bool)
    is_chosen[np.random.default_rng(0).permutation(rows)[:limit]] = True
    # Iterating over a whole `Dataset` is much quicker than indexing it row by row.
    if is_stream(dataset) or (isinstance(dataset, datasets.Dataset) and rows <= limit):
        return compress(islice(dataset, rows), is_chosen)
    return (dataset[position] for position in np.flatnonzero(is_chosen).tolist())


def collated_batches(examples: Iterable[object], collate: Collator, batch_size: int) -> Iterator[Batch]:
    """Collate the examples in batches. If their labels make the collator fail, say what is wrong with them."""
    remaining = iter(examples)
    while chunk := list(islice(remaining, batch_size)):
        try:
            batch = collate(chunk)
        except (ValueError, TypeError, RuntimeError) as error:
            problem = _problem_with(chunk, collate)
            if problem is None:
                raise
            raise InputError(problem) from error
        yield batch


def _problem_with(examples: list, collate: Collator) -> str | None:
    """Describe a fault of the examples that would make a collator fail, if they have one that we know."""
    is_untokenized = hasattr(examples[0], "keys") and "input_ids" not in examples[0]
    # The Trainer wraps the collator of any dataset but a `Dataset`.
    if is_untokenized and _only_pads(getattr(collate, "data_collator", collate)):
        return f"The rows have no input_ids, and the data collator only pads. {TOKENIZE_FIRST}"
    labels = [example.get("label", example.get("labels", 0)) for example in examples if hasattr(example, "get")]
    for label in labels:
        if label is None or isinstance(label, str):
            return (
                f"A training label is {label!r}. Labels must be class ids, with -100 for a row that has none; "
                "Dataset.class_encode_column turns names into ids."
            )
    if len({tuple(np.shape(label)) for label in labels}) > 1:
        return (
            "Training rows have lists of labels that differ in length. For tags, give each row 0.0 or 1.0 for "
            "every tag. For tokens, pass data_collator=DataCollatorForTokenClassification(tokenizer)."
        )
    return None


def _only_pads(collator: Collator) -> bool:
    """Say whether a collator is a stock one that does no more than pad and stack the rows."""
    return collator is default_data_collator or type(collator) in (DataCollatorWithPadding, DefaultDataCollator)


def read_arrow_columns(
    dataset: datasets.Dataset, collator: Collator, pad_token_id: int | None
) -> tuple[TokenRows, np.ndarray] | None:
    """Read each row's tokens and class id straight from Arrow, which is ten times as fast as collating them.

    Returns `None` unless the result is sure to be the collator's.
    """
    if not _only_pads(collator) or not isinstance(dataset, datasets.Dataset) or dataset.format["type"] == "custom":
        return None
    visible = dataset.format["columns"]
    # Of several such columns, each collator prefers another.
    label_columns = [name for name in ("label", "labels", "label_ids") if name in visible]
    if len(label_columns) != 1 or "input_ids" not in visible or not len(dataset):
        return None
    wanted = [name for name in ("input_ids", "attention_mask", *label_columns) if name in visible]
    table = dataset.select_columns(wanted).with_format("arrow")[:]
    labels = table[label_columns[0]]
    token_type = getattr(table["input_ids"].type, "value_type", pa.null())
    if not pa.types.is_integer(labels.type) or labels.null_count or not pa.types.is_integer(token_type):
        return None
    token_ids = table["input_ids"].to_numpy()
    masks = table["attention_mask"].to_numpy() if "attention_mask" in wanted else [None] * len(token_ids)
    rows = [row[is_token(row, mask, pad_token_id)].astype(np.int32) for row, mask in zip(token_ids, masks, strict=True)]
    return rows, labels.to_numpy().astype(np.int64)

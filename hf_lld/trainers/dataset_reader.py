"""Reading a script's datasets as its trainer's loaders would, but in order and on one process."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import datasets
import numpy as np
from transformers import PreTrainedTokenizerBase, Trainer

from hf_lld.audit.validation import MOST_ROWS
from hf_lld.errors import InputError
from hf_lld.patched_trainer import Batch
from hf_lld.trainers.batches import TokenRows
from hf_lld.trainers.kinds.kind import LabelKind
from hf_lld.trainers.own_code import overrides
from hf_lld.trainers.rows.reading import Collator, collated_batches, is_stream, read_arrow_columns, sample_examples
from hf_lld.trainers.rows.tokenized import TokenizedRows

ROWS_PER_READ = 256
MIN_STREAM_ROWS = 10_000
MAX_STREAM_ROWS = 1_000_000


@dataclass(frozen=True)
class DatasetReader:
    """Reads datasets with the collator, the tokenizer and the model of a `trainer`."""

    trainer: Trainer

    @property
    def tokenizer(self) -> PreTrainedTokenizerBase | None:
        """The script's tokenizer, if it was passed to the trainer, or is in its processor or its collator."""
        for holder in (self.trainer.processing_class, self.trainer.data_collator):
            tokenizer = getattr(holder, "tokenizer", holder)
            if hasattr(tokenizer, "all_special_ids"):
                return tokenizer
        return None

    @property
    def pad_token_id(self) -> int | None:
        """The id of the padding token, by the tokenizer or else by the model."""
        tokenizer = self.tokenizer
        return self._model_setting("pad_token_id") if tokenizer is None else tokenizer.pad_token_id

    def training_rows(self, kind_of: Callable[[Iterable[Batch]], LabelKind]) -> tuple[LabelKind, TokenizedRows]:
        """Read and check the whole training set. `kind_of` tells its kind of label from its batches, or from none."""
        dataset = self.trainer.train_dataset
        kind = kind_of([])
        columns = self._arrow_columns(dataset, kind)
        if columns is None:
            count = self._stream_limit() if is_stream(dataset) else len(dataset)
            is_filled_stream = is_stream(dataset) and _has_rows(dataset)
            kind = kind_of(self.batches(dataset, ROWS_PER_READ, count, limit=count))
            columns = kind.read_batches(self.batches(dataset, ROWS_PER_READ, count, limit=count), self.pad_token_id)
            if is_filled_stream and not _has_rows(dataset):
                raise InputError(
                    "The training stream can be read only once, and is read before training too. "
                    "Open its source anew in __iter__, or pass a list."
                )
        token_ids, labels = columns
        kind.check_training_labels(token_ids, labels, self._model_setting("num_labels"))
        names = kind.class_names(self._model_setting("id2label") or {}, token_ids, labels)
        return kind, self._tokenized_rows(dataset, kind, token_ids, labels, names)

    def validation_rows(self, dataset: datasets.Dataset, kind: LabelKind, names: list[str]) -> TokenizedRows | None:
        """Read a validation set, or return `None` if it has no labels, or has some beyond the classes in `names`."""
        columns = self._arrow_columns(dataset, kind)
        if columns is None:
            # Of a stream, only the start is read.
            count = MOST_ROWS if is_stream(dataset) else len(dataset)
            columns = kind.read_batches(self.batches(dataset, ROWS_PER_READ, count, limit=count), self.pad_token_id)
        token_ids, labels = columns
        # Even a lone tag has the two classes 0 and 1.
        if not (labels >= 0).any() or labels.max() >= max(len(names), 2):
            return None
        return self._tokenized_rows(dataset, kind, token_ids, labels, names)

    def batches(self, dataset: datasets.Dataset, batch_size: int, rows: int, limit: int) -> Iterator[Batch]:
        """Collate a dataset's first `rows`, or a fixed random sample of them if they are more than `limit`."""
        own_collator = self._own_collator(dataset)
        if own_collator is not None:
            collate = own_collator
        elif isinstance(dataset, datasets.Dataset):
            collate = self.trainer.data_collator
            dataset = self.trainer._remove_unused_columns(dataset)
        else:
            collate = self.trainer._get_collator_with_removed_columns(self.trainer.data_collator)
        return collated_batches(sample_examples(dataset, rows, limit), collate, batch_size)

    def _own_collator(self, dataset: datasets.Dataset) -> Collator | None:
        """Return the function with which a subclass's own loader collates this dataset, if it is not the trainer's."""
        trainer = self.trainer
        if dataset is trainer.train_dataset and overrides(trainer, "get_train_dataloader", Trainer):
            loader = trainer.get_train_dataloader()
        elif dataset is not trainer.train_dataset and overrides(trainer, "get_eval_dataloader", Trainer):
            loader = trainer.get_eval_dataloader(dataset)
        else:
            return None
        # A loader without a batch sampler hands its function single rows.
        if getattr(loader, "dataset", None) is not dataset or getattr(loader, "batch_sampler", None) is None:
            return None
        return None if loader.collate_fn is trainer.data_collator else loader.collate_fn

    def _arrow_columns(self, dataset: datasets.Dataset, kind: LabelKind) -> tuple[TokenRows, np.ndarray] | None:
        """Read the tokens and labels without collating them, or return `None` if that might give another result."""
        if not kind.has_one_class or self._own_collator(dataset) is not None:
            return None
        return read_arrow_columns(dataset, self.trainer.data_collator, self.pad_token_id)

    def _tokenized_rows(
        self, dataset: object, kind: LabelKind, token_ids: TokenRows, labels: np.ndarray, names: list[str]
    ) -> TokenizedRows:
        """Put together what was read of a dataset, with -1 for every missing label."""
        class_ids = np.maximum(labels.astype(np.int64), -1)
        return TokenizedRows(dataset, token_ids, class_ids, kind.starts(token_ids, labels), names, self.tokenizer)

    def _stream_limit(self) -> int:
        """Say how many rows of a stream to read: those that training will use, but enough to see every class."""
        args = self.trainer.args
        if args.max_steps <= 0:
            return MAX_STREAM_ROWS
        per_step = args.train_batch_size * args.gradient_accumulation_steps * args.world_size
        return int(np.clip(args.max_steps * per_step, MIN_STREAM_ROWS, MAX_STREAM_ROWS))

    def _model_setting(self, name: str) -> Any:
        """Return a field of the model's config, or `None` if it has no such field or no config."""
        return getattr(getattr(self.trainer.model, "config", None), name, None)


def _has_rows(stream: Iterable[object]) -> bool:
    """Say whether a stream yields anything. One that cannot start again loses a row by this."""
    return next(iter(stream), None) is not None

"""A dataset as the trainer has read it before the first step."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from transformers import PreTrainedTokenizerBase

from hf_lld.trainers.batches import TokenRows
from hf_lld.trainers.rows.words import Sentences, read_sentences


@dataclass(frozen=True, eq=False)
class TokenizedRows:
    """The tokens and labels of a dataset's rows.

    A cell is one entry of a row's labels. A row has one cell for its class, or one for each tag, or one for each token.

    Attributes:
        dataset: The dataset as the user gave it.
        token_ids: Each row's tokens.
        labels: The class id in each cell, row after row, or -1 for no label.
        starts: The position of each row's first cell in `labels`, and then the number of cells.
        names: The name of each of the model's outputs.
        tokenizer: The tokenizer, if the trainer knows it.
    """

    dataset: object
    token_ids: TokenRows
    labels: np.ndarray
    starts: np.ndarray
    names: list[str]
    tokenizer: PreTrainedTokenizerBase | None

    def __len__(self) -> int:
        return len(self.token_ids)

    def labels_of(self, row: int) -> np.ndarray:
        """Return the cells of one row."""
        return self.labels[self.starts[row] : self.starts[row + 1]]

    def for_cells(self, row_values: np.ndarray) -> np.ndarray:
        """Repeat each row's value once for each of its cells."""
        return row_values.repeat(np.diff(self.starts))

    @cached_property
    def sentences(self) -> Sentences:
        """The rows as words with entity tags. Only token classification has these."""
        return read_sentences(self.dataset, self.token_ids, self.labels, self.names, self.tokenizer)


def output_names(id2label: dict[int, str], count: int) -> list[str]:
    """Name each of a model's `count` outputs. One without a name, or with only a placeholder, goes by its number."""
    names = [str(id2label.get(position, position)) for position in range(count)]
    if names == [f"LABEL_{position}" for position in range(count)]:
        return [str(position) for position in range(count)]
    return names

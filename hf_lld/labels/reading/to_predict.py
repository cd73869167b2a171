"""Read the texts to predict from a table, which may be in parts."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from hf_lld.io.parts.reading import TableParts
from hf_lld.io.tables import Table
from hf_lld.labels.cells import sample_of
from hf_lld.labels.fields import Field
from hf_lld.labels.kinds.words import WordTask
from hf_lld.labels.options import ReadingOptions
from hf_lld.labels.reading.choosing_fields import choose_fields
from hf_lld.labels.reading.columns import find_words
from hf_lld.labels.reading.held_out import report_other_columns, with_trained_columns
from hf_lld.labels.reading.words import split_texts, unlabelled_words
from hf_lld.labels.task import Task
from hf_lld.labels.texts import LabelledTexts


class RowsToPredict:
    """Each part of a table, together with its texts as unlabelled rows.

    Args:
        table: The table. One that was read whole is a single part.
        options: What the user said of the table.
        trained_on: The text columns that the model was trained on, if it knows them.
        kind: The model's kind of task. For a token classifier, plain texts are split into words.
    """

    def __init__(
        self, table: Table | TableParts, options: ReadingOptions, trained_on: Sequence[str], kind: type[Task]
    ) -> None:
        self._kind = kind
        self._parts: Iterable[Table]
        if isinstance(table, TableParts):
            self._parts = table
            # These are the rows from which the columns of a whole table are guessed.
            sample = table.select(sample_of(range(table.rows)))
        else:
            self._parts = [table]
            sample = table
        options = with_trained_columns(options, sample, trained_on, kind)
        words = find_words(sample, options, need_labels=False) if kind is WordTask else None
        self._holds_words = words is not None
        self._fields: list[Field] = [words[0]] if words else choose_fields(sample, options, need_labels=False).texts
        report_other_columns([field.name for field in self._fields], trained_on, table.source)

    def __iter__(self) -> Iterator[tuple[Table, LabelledTexts]]:
        rows_before = 0
        for part in self._parts:
            yield part, self._rows(part, rows_before)
            rows_before += len(part)

    def _rows(self, part: Table, rows_before: int) -> LabelledTexts:
        if self._holds_words:
            [words] = self._fields
            return unlabelled_words(words.name, words.values(part), part.source, rows_before)
        rows = LabelledTexts({field.name: list(field.texts(part)) for field in self._fields}, Task(len(part)))
        return replace(rows, task=split_texts(rows.texts)) if self._kind is WordTask else rows

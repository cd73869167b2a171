"""From a tokenized training set to the audit, and from the audit back to a target for each label."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import islice, permutations

import datasets
import numpy as np
from transformers import PreTrainedTokenizerBase

from hf_lld.audit.api import LabelAudit
from hf_lld.errors import InputError
from hf_lld.io.cells import plain_values
from hf_lld.labels.annotations import Annotations
from hf_lld.labels.kinds.tags import TagTask
from hf_lld.labels.reading.tables import with_second_opinion
from hf_lld.labels.reviews.files import Reviewed, recoded, with_reviews
from hf_lld.labels.texts import LabelledTexts
from hf_lld.trainers.batches import TokenRows, decode
from hf_lld.trainers.targets import AuditTargets

SAME_ROWS = "Audit the same rows in the same order, with class ids as labels."
SAMPLE_ROWS = 50
# A tokenizer cannot cut a pair to fewer tokens than it adds.
MIN_CHECKED_TOKENS = 5

Columns = dict[str, list[str]]


@dataclass
class ClassRows:
    """A training set with one class for each text. Other tasks say where they differ.

    Attributes:
        dataset: As the user gave it.
        token_ids: Each row's tokens.
        labels: Each row's own cells in turn, with -1 for no label.
        id2label: The names of the model's outputs, if it has a config.
        tokenizer: If one is known.
    """

    dataset: object
    token_ids: TokenRows
    labels: np.ndarray
    id2label: dict[int, str]
    tokenizer: PreTrainedTokenizerBase | None

    @cached_property
    def names(self) -> list[str]:
        """A name for each output. One that has none goes by its number."""
        positions = range(len(self.id2label) or self._outputs())
        names = [str(self.id2label.get(position, position)) for position in positions]
        return list(map(str, positions)) if names == [f"LABEL_{position}" for position in positions] else names

    def data(self, reviewed: Reviewed | None) -> tuple[LabelledTexts, bool]:
        """What to audit, and whether it has texts. If not, token ids stand for its words."""
        tokens = token_columns(self.token_ids, self.tokenizer)
        columns = original_texts(self.dataset, self.token_ids, self.tokenizer, paired=len(tokens) == 2)
        recode = None
        if not columns and self.tokenizer is not None:
            columns = {name: decode(rows, self.tokenizer) for name, rows in tokens.items()}
            recode = partial(recoded, self.tokenizer)
        data = replace(self._without_texts(), columns=columns or {}, class_titles=self._titles())
        data = with_reviews(data, reviewed, accept_ids=True, recode=recode)
        if columns:
            return data, True
        ids = {name: [" ".join(map(str, row)) for row in rows] for name, rows in tokens.items()}
        return replace(data, columns=ids), False

    def with_opinions(self, data: LabelledTexts, opinions: str | Sequence[object]) -> LabelledTexts:
        """From a column of the data set, or a list."""
        if isinstance(opinions, str):
            try:
                opinions = [row[opinions] for row in islice(self.dataset, len(data))]  # type: ignore[call-overload]
            except (KeyError, TypeError):
                raise InputError(f"train_dataset has no column {opinions!r}. Keep it, or pass a list.") from None
        ids = {title: name for name, title in self._titles().items()}
        cells = [ids.get(cell, cell) if isinstance(cell, str) else cell for cell in plain_values(opinions)]
        return with_second_opinion(data, cells, self.names)

    def targets(self, audit: LabelAudit) -> AuditTargets:
        """What an audit of these rows says of each cell. It may be the user's own, so it is checked."""
        data = self._without_texts()
        if type(audit.data.task) is not type(data.task):
            raise InputError("The audit is of another kind of label than the model's. Audit the training set itself.")
        rows = audited_rows(audit, len(data))
        if len(rows) != len(data) or len(audit.classes) != len(self.names):
            raise InputError(
                f"The audit has {len(audit)} rows and {len(audit.classes)} classes, and the training set "
                f"{len(data)} and {len(self.names)}. Audit the training set itself."
            )
        items = self._items_in(audit, rows)
        fits = are_answers(audit, rows, self.labels) if audit.data.crowd else audit.given[items] == self.labels
        if (differs := (audit.reviewed[items] < 0) & (audit.given[items] >= 0) & (self.labels >= 0) & ~fits).any():
            row = data.task.row_of(differs.argmax())
            raise InputError(f"Training row {row} has another class id than in the audit. {SAME_ROWS}")
        probabilities = audit.probabilities[items]
        return AuditTargets(probabilities, probabilities.argmax(axis=-1), audit.channel, audit.data.is_reviewed[rows])

    def in_classes_of(self, audit: LabelAudit, rows: LabelledTexts) -> LabelledTexts:
        """Rename the classes of rows that were read like these as `audit` names them. It may be the user's own."""
        return replace(rows, classes=audit.classes) if len(audit.classes) == len(rows.classes) else rows

    def _titles(self) -> dict[str, str]:
        """The names in the data set's `ClassLabel`, if the model has none."""
        features = getattr(self.dataset, "features", None) or {}
        titles = getattr(features.get("label", features.get("labels")), "names", [])
        are_ids = self.names == list(map(str, range(len(titles))))
        return dict(zip(self.names, titles, strict=True)) if are_ids else {}

    def _outputs(self) -> int:
        return int(self.labels.max()) + 1

    def _without_texts(self) -> LabelledTexts:
        return LabelledTexts.of(None, self.labels, self.names)

    def _items_in(self, audit: LabelAudit, rows: np.ndarray) -> np.ndarray:
        return rows


class TagRows(ClassRows):
    """Each row has a cell for every tag."""

    def _outputs(self) -> int:
        return len(self.labels) // len(self.token_ids)

    def _without_texts(self) -> LabelledTexts:
        task = TagTask(len(self.token_ids), len(self.names), class_of=written_classes(self.names, self.names))
        return LabelledTexts({}, task, self.names, Annotations.of_one_annotator(self.labels))

    def _items_in(self, audit: LabelAudit, rows: np.ndarray) -> np.ndarray:
        order = self.names if set(audit.classes) == set(self.names) else audit.classes
        return (audit.data.task.starts[rows, None] + list(map(audit.classes.index, order))).ravel()


def written_classes(names: list[str], classes: list[str]) -> dict[object, str]:
    """The class of each output, which a reviewer may give by its name or by its number."""
    by_number = [(position, name) for position, name in enumerate(classes) if str(position) not in names]
    return dict([*zip(names, classes, strict=True), *by_number])


def audited_rows(audit: LabelAudit, count: int) -> np.ndarray:
    """The audit's row for each of `count` training rows, which may be a row for each answer."""
    crowd = audit.data.crowd
    return crowd.text_of_row if crowd and count == len(crowd.text_of_row) else np.arange(len(audit))


def are_answers(audit: LabelAudit, rows: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Mark the labels that some annotator gave these rows, or that the audit puts in their place."""
    answers, classes = audit.data.annotations, len(audit.classes)
    is_answer = np.isin(rows * classes + labels, answers.item * classes + answers.label)
    return is_answer | (labels == audit.suggested[rows])


def original_texts(
    dataset: object, token_ids: TokenRows, tokenizer: PreTrainedTokenizerBase | None, paired: bool
) -> Columns | None:
    """The dataset's own columns, if they are surely the model's input. Decoding would lose case and spacing."""
    if not isinstance(dataset, datasets.Dataset):
        return None
    strings = [name for name, kind in dataset.features.items() if "string" in str(getattr(kind, "dtype", ""))]
    table = dataset.with_format(None).select_columns(strings)
    found: tuple[str, ...] | None = ("text",) if strings == ["text"] and not paired else None
    if not found and strings and tokenizer is not None:
        found = _columns_that_encode_to(table, token_ids, tokenizer, paired)
    return None if found is None else {name: [text or "" for text in table[name][:]] for name in found}


def token_columns(token_ids: TokenRows, tokenizer: PreTrainedTokenizerBase | None) -> dict[str, TokenRows]:
    """The rows, cut in two at the separator if most of them have words after it."""
    sample = [token_ids[row] for row in _spread(len(token_ids)) if len(token_ids[row])]
    special = [] if tokenizer is None else tokenizer.all_special_ids
    separator = getattr(tokenizer, "sep_token_id", None)
    if separator is None:
        # Tokenizers that separate a pair end every row with the same token.
        endings = {int(row[-1]) for row in sample}
        if len(endings) != 1 or (special and not endings <= set(special)):
            return {"text": token_ids}
        separator = endings.pop()

    def halves(row: np.ndarray) -> list[np.ndarray]:
        return np.split(row, [np.append(np.flatnonzero(row[1:] == separator) + 1, len(row))[0]])

    if sum(not np.isin(halves(row)[1], [separator, *special]).all() for row in sample) <= len(sample) / 2:
        return {"text": token_ids}
    first, second = zip(*map(halves, token_ids), strict=True)
    return {"text": list(first), "text_pair": list(second)}


def _columns_that_encode_to(
    table: datasets.Dataset, token_ids: TokenRows, tokenizer: PreTrainedTokenizerBase, paired: bool
) -> tuple[str, ...] | None:
    rows = [row for row in _spread(len(token_ids)) if len(token_ids[row]) >= MIN_CHECKED_TOKENS]
    # A tokenizer keeps the limit of its last call, and would be saved with it.
    tokenizer = copy.deepcopy(tokenizer)

    def encodes(names: tuple[str, ...], row: int) -> bool:
        texts = [text or "" for text in map(table[row].get, names)]
        encoded = tokenizer(*([text] for text in texts), truncation=True, max_length=len(token_ids[row]))["input_ids"]
        return [token for token in encoded[0] if token != tokenizer.pad_token_id] == token_ids[row].tolist()

    # A decoder's tokenizer puts nothing between the two texts, so only the columns can show such a pair.
    choices = (names for count in ([2] if paired else [1, 2]) for names in permutations(table.column_names, count))
    return next((names for names in choices if rows and all(encodes(names, row) for row in rows)), None)


def _spread(rows: int) -> list[int]:
    return np.linspace(0, rows - 1, min(rows, SAMPLE_ROWS), dtype=int).tolist()

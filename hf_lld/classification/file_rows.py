"""A user's file as class ids, checked before any long work."""

import logging
from dataclasses import dataclass
from typing import Any

import numpy as np

from hf_lld.audit.auditing import audit_class_ids
from hf_lld.audit.representations import group_copies, normalise
from hf_lld.audit.result import LabelAudit
from hf_lld.audit.reviewed_rows import reviewed_class_ids
from hf_lld.data.labelled import TextRows, read_rows
from hf_lld.data.labels import label_ids, label_names, unknown_labels
from hf_lld.data.wording import counted, listed
from hf_lld.errors import InputError
from hf_lld.storage import PathLike

logger = logging.getLogger(__name__)

# Fewer rows than this would pick a checkpoint at random.
MIN_VALIDATION_ROWS = 20
MAX_VALIDATION_ROWS = 5_000


@dataclass(frozen=True)
class FileRows:
    """`given` and `reviewed` hold a position in `names` for each row of the file, or -1."""

    file: TextRows
    names: list[str]
    given: np.ndarray
    reviewed: np.ndarray
    source: str
    reading: dict[str, Any]

    @classmethod
    def read(cls, source: str, reviewed: str | None, **reading: Any) -> "FileRows":
        file = read_rows(source, **reading)
        names = label_names(file.labels)
        checked = reviewed_class_ids(reviewed, names, len(file), file.texts)
        return cls(file, names, label_ids(file.labels, names), checked, str(source), reading)

    @property
    def labels(self) -> np.ndarray:
        """The given labels, with the reviewed ones patched in."""
        return np.where(self.reviewed >= 0, self.reviewed, self.given)

    def audit(self, encoder: str | None) -> LabelAudit:
        return audit_class_ids(
            self.file.texts,
            self.given,
            self.names,
            encoder=encoder,
            reviewed=self.reviewed,
            typed_labels=self.file.typed_labels,
        )

    def save_audit(self, audit: LabelAudit, folder: PathLike) -> None:
        """Save with the flags that the page's next commands need, to read the data in the same way."""
        flags = []
        for name, value in self.reading.items():
            if value:
                flags += [f"--{name.replace('_', '-')}", *([] if value is True else [value])]
        audit.save(folder, source=self.source, flags=flags)

    def split(self, validation_share: float, seed: int) -> tuple[np.ndarray, np.ndarray]:
        """The rows to train on and to validate on.

        Each class gives its share, rounded down, so a rare one stays whole. Reviewed rows and texts that occur more
        than once are always trained on: the first are too precious, and the second would leak.
        """
        if not 0 <= validation_share <= 0.5:
            raise InputError(f"--validation-share must be from 0 to 0.5; got {validation_share}.")
        labels = self.labels
        labelled = np.flatnonzero(labels >= 0)
        share = min(validation_share, MAX_VALIDATION_ROWS / len(labelled))
        _, groups = group_copies(normalise(text).encode("utf-8", "surrogatepass") for text in self.file.texts)
        eligible = (np.bincount(groups)[groups] == 1) & (self.reviewed < 0)
        shuffled = np.random.default_rng(seed).permutation(np.flatnonzero(eligible))
        held_out = [
            shuffled[labels[shuffled] == label][: int(share * size)]
            for label, size in enumerate(np.bincount(labels[labelled]))
        ]
        validation = np.sort(np.concatenate(held_out))
        if len(validation) < MIN_VALIDATION_ROWS:
            validation = validation[:0]
        return np.setdiff1d(labelled, validation), validation


@dataclass(frozen=True)
class ScoredRows:
    """The labelled rows of a test file. A label that training never saw is -1, and so counts as a miss."""

    texts: list[str]
    labels: np.ndarray
    repeated: int

    @classmethod
    def read(cls, source: str, training: FileRows, **reading: Any) -> "ScoredRows":
        reading["minus_one_is_label"] = "-1" in training.names
        file = read_rows(source, split="test", **reading)
        if unknown := unknown_labels(file.labels, training.names):
            if len(unknown) == len(set(file.labels) - {None}):
                raise InputError(
                    f"No label in {source} ({listed(unknown, 5)}) is a training class ({listed(training.names, 5)}). "
                    "Write the labels the same way in both files."
                )
            logger.warning(f"Training has no rows labelled {listed(unknown)}; such test rows will count as wrong.")
        kept = [row for row, label in enumerate(file.labels) if label is not None]
        texts = [file.texts[row] for row in kept]
        trained_on = set(map(normalise, training.file.texts))
        if repeated := sum(normalise(text) in trained_on for text in texts):
            logger.warning(f"The test set has {counted(repeated, 'row')} whose text is also in the training data.")
        return cls(texts, label_ids(file.labels, training.names)[kept], repeated)

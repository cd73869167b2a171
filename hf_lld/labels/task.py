"""What carries a label. The audit sees only items, each with one class; a task ties them to the rows."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np


@dataclass(frozen=True)
class Task:
    """One class for each text, so an item is a row."""

    problem_type: ClassVar[str] = "single_label_classification"

    rows: int

    @property
    def items(self) -> int:
        return self.rows

    def select(self, rows: np.ndarray) -> tuple["Task", np.ndarray]:
        """The task of some rows, and their items."""
        return Task(len(rows)), rows

"""What every baseline offers."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Self

import numpy as np

from hf_lld.insertion.questions import Question


class Baseline(ABC):
    def fit(self, train: Sequence[Question], validation: Sequence[Question] = ()) -> Self:
        """Learn from questions with answers; `validation` picks the epoch. Unsupervised methods ignore both."""
        return self

    @abstractmethod
    def scores(self, questions: Sequence[Question]) -> list[np.ndarray]:
        """For each question, a score for each slot. The highest is the method's answer."""

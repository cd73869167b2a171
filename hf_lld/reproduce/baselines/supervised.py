"""What the supervised baselines share: an MLP over frozen vectors, trained as in section 5.1 of the paper."""

import copy
from abc import abstractmethod
from collections.abc import Sequence
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from hf_lld.errors import InputError
from hf_lld.insertion.questions import Question
from hf_lld.reproduce.baselines.interface import Baseline

EPOCHS = 200
LEARNING_RATE = 0.01
WEIGHT_DECAY = 5e-4
HIDDEN_SIZE = 32


class SupervisedBaseline(Baseline):
    """Subclasses say which vectors describe a question, and how the MLP's outputs for them score its slots."""

    def __init__(self, model: str, seed: int) -> None:
        self.model = model
        self.seed = seed
        self._mlp: nn.Module | None = None

    @abstractmethod
    def _vectors(self, questions: Sequence[Question]) -> list[np.ndarray]:
        """A `(rows, width)` array for each question."""

    @abstractmethod
    def _slot_scores(self, outputs: Tensor, questions: Sequence[Question]) -> Tensor:
        """From outputs of shape `(questions, rows, output size)` to scores of shape `(questions, slots)`."""

    def _output_size(self, train: Sequence[Question]) -> int:
        return 1

    def _loss(self, outputs: Tensor, questions: Sequence[Question]) -> Tensor:
        return functional.cross_entropy(self._masked_scores(outputs, questions), answers_of(questions))

    def fit(self, train: Sequence[Question], validation: Sequence[Question] = ()) -> Self:
        if not train or any(question.answer is None for question in (*train, *validation)):
            raise InputError("This baseline learns from questions with answers. Give some, and none without.")
        vectors = self._vectors(train)
        stacked = np.concatenate(vectors)
        self._mean, self._spread = stacked.mean(axis=0), stacked.std(axis=0) + 1e-6
        inputs = self._inputs(vectors)
        held_out = self._inputs(self._vectors(validation)) if validation else None
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(self.seed)
            layers = (
                nn.Linear(inputs.shape[-1], HIDDEN_SIZE),
                nn.Tanh(),
                nn.Linear(HIDDEN_SIZE, self._output_size(train)),
            )
        mlp = self._mlp = nn.Sequential(*layers)
        optimizer = torch.optim.Adam(mlp.parameters(), lr=LEARNING_RATE, weight_decay=WEIGHT_DECAY)
        best = -1
        for _ in range(EPOCHS):
            optimizer.zero_grad()
            self._loss(mlp(inputs), train).backward()
            optimizer.step()
            if held_out is not None:
                chosen = self._masked_scores(mlp(held_out).detach(), validation).argmax(dim=1)
                if (correct := int((chosen == answers_of(validation)).sum())) > best:
                    best, self._mlp = correct, copy.deepcopy(mlp)
        return self

    def scores(self, questions: Sequence[Question]) -> list[np.ndarray]:
        if self._mlp is None:
            raise InputError("This baseline must be trained first. Call fit.")
        padded = self._masked_scores(self._mlp(self._inputs(self._vectors(questions))).detach(), questions)
        return [row[: question.slot_count].numpy() for row, question in zip(padded, questions, strict=True)]

    def _inputs(self, vectors: list[np.ndarray]) -> Tensor:
        return pad_sequence([torch.tensor((rows - self._mean) / self._spread) for rows in vectors], batch_first=True)

    def _masked_scores(self, outputs: Tensor, questions: Sequence[Question]) -> Tensor:
        scores = self._slot_scores(outputs, questions)
        counts = torch.tensor([question.slot_count for question in questions])
        if counts.max() > scores.shape[1]:
            raise InputError(f"This baseline was trained for {scores.shape[1]} slots, and cannot score {counts.max()}.")
        return scores.masked_fill(torch.arange(scores.shape[1]) >= counts[:, None], -torch.inf)


def answers_of(questions: Sequence[Question]) -> Tensor:
    return torch.tensor([question.answer for question in questions])

"""Sentence ordering as constraints (Prabhumoye et al., 2020), as section 3.2 of the InsertGNN paper adapts it."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from hf_lld.insertion.configuration_insertgnn import InsertGNNConfig
from hf_lld.insertion.processing import InsertionProcessor
from hf_lld.insertion.questions import Question
from hf_lld.reproduce.baselines.supervised import SupervisedBaseline, answers_of


def agreement(follows: Tensor, present: Tensor) -> Tensor:
    """Each slot's log-probability of all the orders that it implies. Sorting would fail where they form a cycle.

    Args:
        follows: `(questions, parts)`, the logit that the sentence comes after each part.
        present: Which parts have text.
    """
    after, before = functional.logsigmoid(follows) * present, functional.logsigmoid(-follows) * present
    return (after.cumsum(dim=1) + before.sum(dim=1, keepdim=True) - before.cumsum(dim=1))[:, :-1]


class TopologicalSortBaseline(SupervisedBaseline):
    """An MLP says whether the sentence follows each part, and the slot that agrees best wins."""

    def _vectors(self, questions: Sequence[Question]) -> list[np.ndarray]:
        embedded = InsertionProcessor(InsertGNNConfig(encoder=self.model, language_model=None)).embed(questions)
        return [np.hstack(np.broadcast_arrays(vectors[:-1], vectors[-1:])) for vectors in embedded]

    def _slot_scores(self, outputs: Tensor, questions: Sequence[Question]) -> Tensor:
        return agreement(outputs[..., 0], _present(questions))

    def _loss(self, outputs: Tensor, questions: Sequence[Question]) -> Tensor:
        present = _present(questions)
        follows = torch.arange(present.shape[1]) <= answers_of(questions)[:, None]
        return functional.binary_cross_entropy_with_logits(outputs[..., 0][present], follows[present].float())


def _present(questions: Sequence[Question]) -> Tensor:
    rows = [torch.tensor([bool(part.strip()) for part in question.parts]) for question in questions]
    return pad_sequence(rows, batch_first=True)

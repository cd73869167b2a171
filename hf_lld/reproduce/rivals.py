"""The rival methods for noisy labels."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from sklearn.model_selection import KFold

from hf_lld.mended_trainer import Batch
from hf_lld.trainers.base import Loss, NoisyLabelTrainer, Step

RDROP_WEIGHT = 1.0
GCE_EXPONENT = 0.7
CLEANLAB_FOLDS = 3


class RDropTrainer(NoisyLabelTrainer):
    """R-Drop (Liang et al., 2021): each row passes twice, and dropout should not change its prediction."""

    def compute_loss(self, model: torch.nn.Module, inputs: Batch, *args: Any, **kwargs: Any) -> Loss:
        if model.training:
            inputs = {name: torch.cat([value, value]) for name, value in inputs.items()}
        return super().compute_loss(model, inputs, *args, **kwargs)

    def _pair_term(self, step: Step, logits: torch.Tensor) -> torch.Tensor:
        return RDROP_WEIGHT * symmetric_divergence(*logits.chunk(2))


class GCETrainer(NoisyLabelTrainer):
    """Generalised cross-entropy (Zhang and Sabuncu, 2018), which heeds a label less the less likely it seems."""

    def _label_loss(self, step: Step, logits: torch.Tensor, stock_loss: torch.Tensor) -> torch.Tensor:
        return generalised_cross_entropy(logits, step.labels)


def symmetric_divergence(first: torch.Tensor, second: torch.Tensor) -> torch.Tensor:
    """The mean over rows of the Kullback-Leibler divergence between two sets of logits, averaged over both ways."""
    first, second = first.log_softmax(dim=-1), second.log_softmax(dim=-1)
    return ((first.exp() - second.exp()) * (first - second)).sum(dim=-1).mean() / 2


def generalised_cross_entropy(logits: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
    """The mean of (1 - p^q) / q, where p is the probability of the label."""
    losses = torch.nn.functional.cross_entropy(logits, labels, reduction="none")
    return (1 - torch.exp(-GCE_EXPONENT * losses)).mean() / GCE_EXPONENT


def kept_by_cleanlab(
    labels: np.ndarray, fit_and_predict: Callable[[np.ndarray, np.ndarray], np.ndarray], seed: int
) -> np.ndarray:
    """Mark the rows that confident learning keeps under C+NR, the rule that the LLD paper reports.

    `fit_and_predict(fitted_rows, held_out_rows)` returns class probabilities for the held-out rows.
    """
    from cleanlab.filter import find_label_issues

    folds = list(KFold(CLEANLAB_FOLDS, shuffle=True, random_state=seed).split(labels))
    order = np.argsort(np.concatenate([held_out for _, held_out in folds]))
    probabilities = np.concatenate([fit_and_predict(*fold) for fold in folds])[order]
    return ~find_label_issues(labels, probabilities, filter_by="both", n_jobs=1)

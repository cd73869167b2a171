"""Averaging the terms of the loss between two logs."""

import torch
from accelerate import Accelerator


class LossLog:
    """The sum of each term of the loss over the batches since the last log. The sums stay on the device."""

    def __init__(self) -> None:
        self._totals: dict[str, torch.Tensor] = {}
        self._batches = 0

    def add(self, terms: dict[str, torch.Tensor]) -> None:
        """Add the terms of one batch."""
        for name, value in terms.items():
            self._totals[name] = self._totals.get(name, 0) + value.detach()
        self._batches += 1

    def means(self, accelerator: Accelerator) -> dict[str, float]:
        """Return each term's mean over the batches and the processes, which must all call this together."""
        return {
            name: accelerator.reduce(total.float(), "mean").item() / self._batches
            for name, total in self._totals.items()
        }

    def clear(self) -> None:
        """Forget the batches so far."""
        self._totals.clear()
        self._batches = 0

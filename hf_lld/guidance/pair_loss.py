"""Eqs. 4 and 5: texts that are alike should get predictions that are alike."""

import numpy as np
import torch

from hf_lld.errors import InputError

PAPER_THRESHOLDS = {0.0: 0.03, 0.1: 0.05, 0.2: 0.05, 0.3: 0.1, 0.4: 0.2}
READINGS = ("masked", "zeroed")
REDUCTIONS = ("sum", "mean")


def threshold_for_noise_rate(noise_rate: float) -> float:
    """The paper's β for a noise rate: linear between its five settings, and 0.2 above 40%."""
    if not 0 <= noise_rate < 1:
        raise InputError(f"noise_rate is a share, from 0 up to 1; got {noise_rate}. Write 0.2 for 20%.")
    return float(np.interp(noise_rate, list(PAPER_THRESHOLDS), list(PAPER_THRESHOLDS.values())))


class PairLoss(torch.nn.Module):
    """The pair term of eq. 5, scaled to be added to a *mean* cross-entropy.

    Args:
        threshold: The paper's β.
        reading: What becomes of pairs whose similarity is at most β. `"masked"` leaves them out, as eq. 5 does.
            `"zeroed"` aims them at a similarity of 0, as the sentence after eq. 5 says.
        reduction: `"sum"` divides the sum over pairs by the batch size, which gives eq. 5's own balance between its
            two terms. `"mean"` divides it by the batch size squared, so the balance does not move with batch size.

    Example:

    ```python
    pair_loss = PairLoss(threshold=0.05, reading="masked", reduction="sum")
    loss = cross_entropy(logits, labels) + pair_loss(logits, similarity(token_ids))
    ```
    """

    def __init__(self, threshold: float = 0.05, reading: str = "masked", reduction: str = "mean") -> None:
        super().__init__()
        if not 0 <= threshold < 1:
            raise InputError(f"The similarity threshold must be from 0 up to 1; got {threshold}.")
        if reading not in READINGS:
            raise InputError(f"The reading must be one of {READINGS}; got {reading!r}.")
        if reduction not in REDUCTIONS:
            raise InputError(f"The reduction must be one of {REDUCTIONS}; got {reduction!r}.")
        self.threshold = threshold
        self.reading = reading
        self.reduction = reduction

    def forward(self, logits: torch.Tensor, text_similarity: torch.Tensor | np.ndarray) -> torch.Tensor:
        """Take logits `(batch, classes)` and similarities `(batch, batch)`, and return a scalar."""
        size = len(logits)
        if tuple(text_similarity.shape) != (size, size):
            raise InputError(f"Expected {size} x {size} similarities; got shape {tuple(text_similarity.shape)}.")
        # Cosines between predictions lie close to 1, where half precision cannot tell them apart.
        with torch.autocast(logits.device.type, enabled=False):
            precise = logits.to(torch.promote_types(logits.dtype, torch.float32))
            directions = torch.nn.functional.normalize(precise.softmax(dim=-1), dim=-1)
            predicted = directions @ directions.T
            target = torch.as_tensor(text_similarity).to(predicted)
            similar = target > self.threshold
            counted = ~torch.eye(size, dtype=torch.bool, device=logits.device)
            if self.reading == "masked":
                counted &= similar
            squared_errors = (target.where(similar, 0) - predicted).square()
            total = squared_errors.where(counted, 0).sum()
        divisor = size if self.reduction == "sum" else size * size
        return total / max(divisor, 1)

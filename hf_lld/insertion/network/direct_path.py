"""The linear score beside the graph."""

import torch
from torch import Tensor, nn

from .configuration_insertgnn import InsertGNNConfig

# The spread that each kind of state is given. Under one penalty, the smaller the spread, the less it can overfit.
STATE_SPREAD = 0.17
ORDER_SPREAD = 0.06


class DirectPath(nn.Module):
    """A linear score of the frozen models' evidence, which starts out as the language model's own score."""

    state_scales: Tensor | None
    order_scales: Tensor | None

    def __init__(self, config: InsertGNNConfig) -> None:
        super().__init__()
        self.evidence_weights = nn.Parameter(torch.empty(config.evidence_size))
        state_columns = config.state_depths * config.state_size
        self.state_weights = nn.Parameter(torch.empty(state_columns)) if state_columns else None
        self.order_weights = nn.Parameter(torch.empty(config.order_size)) if config.order_size else None
        # Format 1 stores no scales.
        self.register_buffer("state_scales", torch.ones(state_columns) if config.format_version > 1 else None)
        self.register_buffer("order_scales", torch.ones(config.order_size) if config.order_size else None)

    def forward(self, evidence: Tensor, states: Tensor | None, order_states: Tensor | None) -> Tensor:
        # Not a matrix product, which autocast would round to half precision.
        scores = (evidence * self.evidence_weights).sum(dim=-1)
        if self.state_weights is not None and states is not None:
            scores = scores + _weighed(states, self.state_weights, self.state_scales)
        if self.order_weights is not None and order_states is not None:
            scores = scores + self.order_scores(centred(order_states, order_states.any(dim=-1)))
        return scores

    def order_scores(self, order_states: Tensor) -> Tensor:
        """Return the score of each of the order model's states."""
        assert self.order_weights is not None
        return _weighed(order_states, self.order_weights, self.order_scales)

    def penalty(self) -> Tensor | float:
        """Return the mean square of the weights that read each kind of state."""
        return sum(
            weights.square().mean() for weights in (self.state_weights, self.order_weights) if weights is not None
        )

    def standardise(self, states: Tensor | None, order_states: Tensor | None, mask: Tensor) -> None:
        """Before training, give every column of the training questions' states the same spread."""
        if self.state_scales is not None and self.state_weights is not None and states is not None:
            self.state_scales.copy_(STATE_SPREAD / _spread(states[mask]))
        if self.order_scales is not None and order_states is not None:
            self.order_scales.copy_(ORDER_SPREAD / _spread(centred(order_states, order_states.any(dim=-1))[mask]))


def centred(values: Tensor, mask: Tensor) -> Tensor:
    """Return each masked slot's difference from its question's mean, and zeros elsewhere."""
    values = values.float() * mask[..., None]
    means = values.sum(dim=1, keepdim=True) / mask.sum(dim=1).clamp(min=1)[:, None, None]
    return (values - means) * mask[..., None]


def _weighed(states: Tensor, weights: Tensor, scales: Tensor | None) -> Tensor:
    # Divided so that one learning rate suits these weights and those of the evidence.
    return (states * weights * (1 if scales is None else scales)).sum(dim=-1) / states.shape[-1] ** 0.5


def _spread(rows: Tensor) -> Tensor:
    spread = rows.square().mean(dim=0).sqrt()
    return torch.where(spread > 1e-6, spread, 1.0)

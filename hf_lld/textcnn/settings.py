"""Kim's (2014) optimiser and its settings, in the forms that the Trainer takes."""

from collections.abc import Callable
from typing import Any

import torch
from torch.optim.optimizer import ParamsT

KIM_TRAINING_ARGUMENTS: dict[str, Any] = {
    "learning_rate": 1.0,
    "lr_scheduler_type": "constant",
    "warmup_steps": 0,
    "weight_decay": 0.0,
    "max_grad_norm": 0.0,
    "per_device_train_batch_size": 50,
}


class RowSkippingAdadelta(torch.optim.Optimizer):
    """Takes the steps of `torch.optim.Adadelta`, but skips the rows of a parameter whose gradient is zero.

    Such a row does not move, and its two running averages only decay. The decay is noted, and applied when the row next
    has a gradient. A batch holds few of the vocabulary's words, so this spares nearly all of the embedding table.

    Args:
        params: Parameters, or groups of them.
        lr: The factor on each step.
        rho: The decay of the running averages.
        eps: Added under both square roots.
        weight_decay: The l2 penalty. It gives every row a gradient, so nothing is then skipped.
    """

    def __init__(
        self, params: ParamsT, lr: float = 1.0, rho: float = 0.95, eps: float = 1e-6, weight_decay: float = 0.0
    ) -> None:
        super().__init__(params, {"lr": lr, "rho": rho, "eps": eps, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self, closure: Callable[[], float] | None = None) -> float | None:  # type: ignore[override]
        """Take one step."""
        with torch.enable_grad():
            loss = None if closure is None else closure()
        for group in self.param_groups:
            for parameter in group["params"]:
                if parameter.grad is not None:
                    self._update(parameter, parameter.grad, group)
        return loss

    def _update(self, parameter: torch.Tensor, gradient: torch.Tensor, group: dict[str, float]) -> None:
        if group["weight_decay"]:
            gradient = gradient.to_dense().add(parameter, alpha=group["weight_decay"])
        state = self.state[parameter]
        if not state:
            state["squared_gradient"] = torch.zeros_like(parameter)
            state["squared_step"] = torch.zeros_like(parameter)
            if parameter.ndim == 2:
                state["pending_decay"] = parameter.new_ones((len(parameter), 1))
        averages = state["squared_gradient"], state["squared_step"]
        if parameter.ndim != 2:
            parameter.sub_(_adadelta_step(gradient, *averages, group), alpha=group["lr"])
            return

        rows, gradient = _rows_with_a_gradient(gradient)
        decay = state["pending_decay"].index_select(0, rows)
        squared_gradient, squared_step = (average.index_select(0, rows).mul_(decay) for average in averages)
        parameter.index_add_(
            0, rows, _adadelta_step(gradient, squared_gradient, squared_step, group), alpha=-group["lr"]
        )
        state["squared_gradient"].index_copy_(0, rows, squared_gradient)
        state["squared_step"].index_copy_(0, rows, squared_step)
        state["pending_decay"].mul_(group["rho"]).index_fill_(0, rows, 1)


def _adadelta_step(
    gradient: torch.Tensor, squared_gradient: torch.Tensor, squared_step: torch.Tensor, group: dict[str, float]
) -> torch.Tensor:
    """The step to subtract. The two running averages are updated in place."""
    rho = group["rho"]
    eps = group["eps"]
    squared_gradient.mul_(rho).addcmul_(gradient, gradient, value=1 - rho)
    step = (squared_step + eps).div_(squared_gradient + eps).sqrt_().mul_(gradient)
    squared_step.mul_(rho).addcmul_(step, step, value=1 - rho)
    return step


def _rows_with_a_gradient(gradient: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    if gradient.is_sparse:
        gradient = gradient.coalesce()
        return gradient.indices()[0], gradient.values()
    # Two reductions are several times faster than `any`, which first makes a boolean copy.
    rows = ((gradient.amax(dim=1) != 0) | (gradient.amin(dim=1) != 0)).nonzero()[:, 0]
    return rows, gradient.index_select(0, rows)


# The Trainer does not hand `learning_rate` to an optimizer given this way, so the rate is stated here too.
KIM_OPTIMIZER: tuple[type, dict[str, Any]] = (RowSkippingAdadelta, {"lr": 1.0, "rho": 0.95, "eps": 1e-6})

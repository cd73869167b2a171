"""Making room for a script's own model and its own `compute_loss`."""

import inspect
from collections.abc import Callable
from typing import TYPE_CHECKING

import torch
from transformers.utils import ModelOutput

if TYPE_CHECKING:
    from hf_lld.trainers.base import NoisyLabelTrainer

RETURN_LOGITS = "Have the model return them as 'logits', or in a tuple after the loss."

Loss = torch.Tensor | tuple[torch.Tensor, ModelOutput]


def has_stock_loss(model: torch.nn.Module) -> bool:
    """Say whether the model's loss is known to be plain cross-entropy: that of transformers' heads, or TextCNN's."""
    # These lines see through `torch.compile` and PEFT.
    model = getattr(model, "_orig_mod", model)
    if hasattr(model, "get_base_model"):
        model = model.get_base_model()  # type: ignore[operator]
    if "_loss_function" in vars(model) or model._forward_hooks:
        return False
    return getattr(model.forward, "__module__", "").startswith(("transformers.", "hf_lld.textcnn."))


def overrides(trainer: object, method: str, base: type) -> bool:
    """Say whether a subclass, or an assignment on the trainer itself, has replaced a method of the class `base`."""
    return getattr(getattr(trainer, method), "__func__", None) is not getattr(base, method)


def logits_of(outputs: ModelOutput, has_loss: bool) -> torch.Tensor:
    """Return the logits among a model's outputs, or an empty tensor if it gives none, as a CRF may.

    In a tuple they come first, or second if it `has_loss`.
    """
    if torch.is_tensor(outputs):
        return outputs
    if isinstance(outputs, dict):
        logits = outputs.get("logits")
    else:
        after_loss = outputs[1:] if has_loss else outputs
        logits = next(iter(after_loss), None)
    if isinstance(logits, torch.Tensor) and logits.ndim:
        return logits
    return torch.empty(0)


def adapted_compute_loss(compute_loss: Callable[..., Loss]) -> Callable[..., Loss]:
    """Wrap a subclass's `compute_loss`, which may know neither `num_items_in_batch` nor rows without a label."""
    parameters = inspect.signature(compute_loss).parameters.values()
    takes_count = any(each.name == "num_items_in_batch" or each.kind is each.VAR_KEYWORD for each in parameters)

    def adapted(trainer: "NoisyLabelTrainer", model: torch.nn.Module, *args: object, **kwargs: object) -> Loss:
        if not takes_count:
            # The count would come after `inputs` and `return_outputs`.
            args = args[:2]
            kwargs.pop("num_items_in_batch", None)
        loss = compute_loss(trainer, model, *args, **kwargs)
        has_no_labels = model.training and trainer._step is not None and trainer._step.is_empty
        # Our own loss leaves such a batch out, but a script's binary cross-entropy would take -100 for a target.
        if has_no_labels and not trainer._our_loss_has_run and isinstance(loss, torch.Tensor):
            return loss * 0
        return loss

    return adapted

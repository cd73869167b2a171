"""Linear probing: fitting a model's last layer alone, so that fine-tuning starts from a working classifier."""

import logging
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

import torch

from hf_lld.patched_trainer import Batch

logger = logging.getLogger(__name__)

PENALTY = 0.5
BIAS_PENALTY = 0.01
STEPS = 50
# Long weight vectors magnify every later update of the layers below, and training then diverges.
MAX_NORM = 2.0


class ProbeBatch(NamedTuple):
    """A batch of the model's `inputs`, a mask of its vectors of logits that have a label, and the targets of those."""

    inputs: Batch
    is_labelled: torch.Tensor
    targets: torch.Tensor


class Probe(NamedTuple):
    """The layer that gives a model's logits, the `features` that it took in, and what it should make of them."""

    layer: torch.nn.Linear
    features: torch.Tensor
    targets: torch.Tensor


class _LayerCall(NamedTuple):
    """What went into a linear layer, and what came out."""

    layer: torch.nn.Linear
    inputs: torch.Tensor
    output: torch.Tensor


@torch.no_grad()
def probe_last_layer(model: torch.nn.Module, batches: Iterable[ProbeBatch]) -> Probe | None:
    """Run the model on the batches, and gather what is needed to fit the layer that gives its logits.

    Returns `None` if the model has no such layer that can be fitted, or if it cannot run on the inputs alone.
    """
    features, targets = [], []
    with _last_linear_call(model) as calls:
        for batch in batches:
            try:
                outputs = model(**batch.inputs)
            except (TypeError, AttributeError, KeyError, ValueError) as error:
                # A model of the user's own may need its labels, or count on a subclass to take columns out.
                logger.warning(
                    f"Skipping the head start, since the model cannot run on a batch's inputs alone: {error}"
                )
                return None
            if not calls or not _gave_logits(calls[0], outputs) or not _can_be_fitted(calls[0].layer):
                return None
            layer, inputs, _ = calls[0]
            # Under a device map, the layer, its input and the logits may each be on another device.
            features.append(inputs[batch.is_labelled.to(inputs.device)].to(layer.weight.device).float())
            targets.append(batch.targets)
    if not features:
        return None
    return Probe(layer, torch.cat(features), torch.cat(targets).to(layer.weight.device))


@contextmanager
def _last_linear_call(model: torch.nn.Module) -> Iterator[deque[_LayerCall]]:
    """Watch the model's linear layers. The queue that is yielded holds only the latest call of any of them."""
    calls: deque[_LayerCall] = deque(maxlen=1)

    def remember(layer: torch.nn.Linear, inputs: tuple[torch.Tensor, ...], output: torch.Tensor) -> None:
        calls.append(_LayerCall(layer, inputs[0], output))

    # A subclass, such as a quantised layer, may hold its weights in another form.
    hooks = [layer.register_forward_hook(remember) for layer in model.modules() if type(layer) is torch.nn.Linear]
    try:
        yield calls
    finally:
        for hook in hooks:
            hook.remove()


def _gave_logits(call: _LayerCall, outputs: object) -> bool:
    """Say whether the logits among a model's `outputs` are just what came out of this call."""
    logits = outputs.get("logits") if isinstance(outputs, dict) else None
    return isinstance(logits, torch.Tensor) and torch.equal(call.output.float().cpu(), logits.float().cpu())


def _can_be_fitted(layer: torch.nn.Linear) -> bool:
    """Say whether a layer has a bias, is trainable, and has weights that are neither sharded nor offloaded."""
    is_whole = layer.bias is not None and layer.weight.ndim == 2 and not layer.weight.is_meta
    return is_whole and all(parameter.requires_grad for parameter in layer.parameters())


def fit_layer(
    layer: torch.nn.Linear,
    features: torch.Tensor,
    targets: torch.Tensor,
    mean_loss: Callable[[torch.Tensor, torch.Tensor], torch.Tensor],
) -> None:
    """Add to the layer the ridge-penalised change that best fits `targets`, a probability for each class."""
    # In float32 the line search stalls where rounding takes it, so padding would change the fit. MPS has no float64.
    dtype = torch.float32 if features.device.type == "mps" else torch.float64
    features = features.to(dtype)
    targets = targets.to(dtype)
    mean = features.mean(dim=0)
    scale = (features - mean).norm(dim=1).mean().clamp(min=1e-6)
    standardised = (features - mean) / scale
    with torch.no_grad():
        before = torch.nn.functional.linear(features, layer.weight.to(dtype), layer.bias.to(dtype))
    change = torch.zeros_like(layer.weight, dtype=dtype, requires_grad=True)
    shift = torch.zeros_like(layer.bias, dtype=dtype, requires_grad=True)
    optimizer = torch.optim.LBFGS([change, shift], max_iter=STEPS, line_search_fn="strong_wolfe")

    def cost() -> torch.Tensor:
        optimizer.zero_grad()
        logits = before + standardised @ change.T + shift
        value = mean_loss(logits, targets) * targets.shape[:-1].numel()
        value = (value + PENALTY * change.square().sum() + BIAS_PENALTY * shift.square().sum()) / len(features)
        value.backward()
        return value

    optimizer.step(cost)
    # The change was fitted to standardised features, and the layer takes them as they are.
    with torch.no_grad():
        change *= (MAX_NORM * scale / change.norm(dim=1).max()).clamp(max=1)
        layer.weight.add_((change / scale).to(layer.weight))
        layer.bias.add_((shift - change @ mean / scale).to(layer.bias))

"""Running a frozen model in the precision that `hf_lld.precision` chose, with the quickest kernels of the CPU."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import torch
from torch.overrides import TorchFunctionMode


def set_weight_precision(model: torch.nn.Module, dtype: torch.dtype, part: torch.nn.Module | None = None) -> None:
    """Put the weights of a frozen model's linear layers in `dtype`, and all its others in float32.

    Autocast would otherwise convert them in every pass. Sums and norms stay in float32, whatever precision the
    checkpoint has. The model must then run within `inference_precision`, and must not be trained or saved.

    Args:
        model: The model, which is changed in place.
        dtype: The precision of its matrix products.
        part: The module of the model to which `dtype` applies. By default it applies to all of it.
    """
    rounded = {layer for layer in (model if part is None else part).modules() if isinstance(layer, torch.nn.Linear)}
    converted: dict[tuple[torch.nn.Parameter, torch.dtype], torch.nn.Parameter] = {}
    for layer in model.modules():
        wanted = dtype if layer in rounded else torch.float32
        for name, weight in list(layer.named_parameters(recurse=False)):
            if not weight.is_floating_point() or weight.dtype == wanted:
                continue
            # The layer gets a new parameter, because an output layer may share its weight with the embeddings.
            if (weight, wanted) not in converted:
                converted[weight, wanted] = torch.nn.Parameter(weight.detach().to(wanted), requires_grad=False)
            setattr(layer, name, converted[weight, wanted])
        for name, buffer in list(layer.named_buffers(recurse=False)):
            if buffer.is_floating_point():
                setattr(layer, name, buffer.float())


def inference_precision(device: torch.device, dtype: torch.dtype) -> AbstractContextManager[object]:
    """Return the context in which a model's matrix products have this precision."""
    if dtype != torch.float32:
        return torch.autocast(device.type, dtype)
    suits = device.type == "cpu" and torch.backends.cpu.get_cpu_capability() == "AVX512"
    # The operator is that of torch's own compiler, and some builds lack it.
    return OneDNNLinear() if suits and hasattr(torch.ops.mkldnn, "_linear_pointwise") else nullcontext()


class OneDNNLinear(TorchFunctionMode):
    """Within this mode, linear layers multiply in float32 through oneDNN.

    MKL, torch's default, leaves AVX-512 unused on AMD processors. oneDNN uses it, and there saves 44% of a pass.
    """

    def __torch_function__(
        self,
        func: Callable[..., object],
        types: object,
        args: tuple[torch.Tensor, ...] = (),
        kwargs: dict[str, object] | None = None,
    ) -> object:
        if func is torch.nn.functional.linear and len(args) == 3 and not torch.is_grad_enabled():
            inputs, weight, bias = args
            if inputs.dtype == weight.dtype == torch.float32 and inputs.dim() > 1 and inputs.numel():
                return torch.ops.mkldnn._linear_pointwise(inputs, weight, bias, "none", [], "")
        return func(*args, **(kwargs or {}))


class WidenedLinear(TorchFunctionMode):
    """Linear layers with rounded weights multiply in float32. Only one layer's weights are widened at a time."""

    def __torch_function__(
        self,
        func: Callable[..., object],
        types: object,
        args: tuple[torch.Tensor, ...] = (),
        kwargs: dict[str, Any] | None = None,
    ) -> object:
        if func is torch.nn.functional.linear:
            return func(*(None if tensor is None else tensor.float() for tensor in args), **(kwargs or {}))
        return func(*args, **(kwargs or {}))

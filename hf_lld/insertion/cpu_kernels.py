"""How the frozen models multiply: in half precision, or with faster float32 kernels on CPUs with AVX-512."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext

import torch
from torch.overrides import TorchFunctionMode


def inference_precision(device: torch.device, dtype: torch.dtype) -> AbstractContextManager[object]:
    """The context in which a float32 model's matrix products have this precision."""
    return fast_linear_layers(device) if dtype == torch.float32 else torch.autocast(device.type, dtype)


def fast_linear_layers(device: torch.device) -> AbstractContextManager[object]:
    """MKL, torch's default, leaves AVX-512 unused on AMD processors. oneDNN uses it, at the same precision."""
    suits = device.type == "cpu" and torch.backends.cpu.get_cpu_capability() == "AVX512"
    # The operator is that of torch's own compiler, and some builds lack it.
    return OneDNNLinear() if suits and hasattr(torch.ops.mkldnn, "_linear_pointwise") else nullcontext()


class OneDNNLinear(TorchFunctionMode):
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

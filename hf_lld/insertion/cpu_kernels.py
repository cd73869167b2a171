"""How the frozen models multiply: in half precision, or with faster float32 kernels on CPUs with AVX-512."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext

import torch
from torch.overrides import TorchFunctionMode


def inference_precision(device: torch.device, dtype: torch.dtype) -> AbstractContextManager[object]:
    """The context in which a float32 model's matrix products have this precision."""
    return fast_linear_layers(device) if dtype == torch.float32 else torch.autocast(device.type, dtype)


def has_quick_bfloat16(device: torch.device) -> bool:
    """Whether it is a CPU with instructions for bfloat16, as AMD's have since Zen 4 and Intel's recent Xeons."""
    # torch has no public test in all the versions that we support.
    return device.type == "cpu" and getattr(torch.cpu, "_is_avx512_bf16_supported", bool)()


def convert_linear_layers(model: torch.nn.Module, dtype: torch.dtype) -> None:
    """Prepare a frozen model's weights for `inference_precision` once, and not in every pass."""
    can_pack = dtype == torch.bfloat16 and hasattr(torch.ops.mkldnn, "_reorder_linear_weight")
    for name, layer in list(model.named_modules()):
        if isinstance(layer, torch.nn.Linear):
            layer.to(dtype)
            if can_pack and has_quick_bfloat16(layer.weight.device):
                model.set_submodule(name, PackedLinear(layer))


class PackedLinear(torch.nn.Module):
    """A layer whose weights are in oneDNN's own order. For a short text, reordering them is a quarter of the work."""

    def __init__(self, layer: torch.nn.Linear) -> None:
        super().__init__()
        self.packed, self.bias = torch.ops.mkldnn._reorder_linear_weight(layer.weight.detach(), 64), layer.bias

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        return torch.ops.mkldnn._linear_pointwise(inputs.to(self.packed.dtype), self.packed, self.bias, "none", [], "")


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

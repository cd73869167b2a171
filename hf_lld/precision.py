"""The one rule for the precision in which models multiply, and the switch that turns it off.

Models multiply in 16 bits on a device that has instructions for that, and in float32 on any other. Weights that are
trained or saved stay in float32. torch is imported only when a device is asked about.
"""

import os
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import torch

SWITCH = "HF_LLD_FULL_PRECISION"
FORMER_SWITCH = "HF_LLD_EXACT_VECTORS"
# With one of these in `ONEDNN_MAX_CPU_ISA`, oneDNN would imitate the instructions for bfloat16, which is slow.
LIMITS_WITHOUT_BFLOAT16 = ("AVX512_CORE", "AVX512_CORE_VNNI")


def wants_full_precision() -> bool:
    """Say whether the user has asked for float32 everywhere."""
    values = [os.environ.get(name, "").lower() for name in (SWITCH, FORMER_SWITCH)]
    return any(value not in ("", "0", "false", "no", "off") for value in values)


def product_dtype(device: "torch.device | str", *, fits_float16: bool = False) -> "torch.dtype":
    """Choose the precision of a model's matrix products on a device.

    Args:
        device: Where the model runs.
        fits_float16: Whether the model is known not to overflow in float16, or its caller recovers if it does.
            It then runs in float16 on CUDA, which rounds less than bfloat16 and works on older GPUs too.
    """
    import torch

    device_type = torch.device(device).type
    if wants_full_precision():
        return torch.float32
    if device_type == "cuda" and fits_float16:
        return torch.float16
    if device_type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False):
        return torch.bfloat16
    if device_type == "cpu" and cpu_has_bfloat16():
        return torch.bfloat16
    return torch.float32


def cpu_has_bfloat16() -> bool:
    """Say whether the CPU has AVX-512's instructions for bfloat16, and whether torch will use them.

    Every processor with AMX has them too. Without them torch still multiplies in bfloat16, but more slowly than in
    float32. That also holds if oneDNN is missing, turned off, or limited to older instructions.
    """
    import torch

    if not (torch.backends.mkldnn.is_available() and torch.backends.mkldnn.enabled):
        return False
    if os.environ.get("ONEDNN_MAX_CPU_ISA", "").upper() in LIMITS_WITHOUT_BFLOAT16:
        return False
    # torch has no public test for these instructions in all the versions that we support.
    has_instructions = getattr(torch.cpu, "_is_avx512_bf16_supported", None)
    return has_instructions is not None and has_instructions() and torch.ops.mkldnn._is_mkldnn_bf16_supported()

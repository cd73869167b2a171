"""The rounding of bfloat16 on any CPU, so that its effect on accuracy can be measured where its speed cannot.

As a program, this runs `hf-lld` with that rounding.
"""

import os
from collections.abc import Callable

import torch

from hf_lld import precision
from hf_lld.cli.main import main

# torch drops a library's kernels when the library is garbage collected.
KERNELS = torch.library.Library("aten", "IMPL")


def use_precision(name: str) -> None:
    """Make this process multiply in `"bfloat16"` or in `"float32"`, on any CPU."""
    if name == "bfloat16":
        ensure_bfloat16()
        os.environ[precision.SWITCH] = "0"
    else:
        os.environ[precision.SWITCH] = "1"


def ensure_bfloat16() -> None:
    """Make this process choose bfloat16, and imitate the instructions for it if the CPU lacks them.

    Those instructions multiply rounded numbers and add the products in float32. torch's own imitation of them takes
    several times as long as this one.
    """
    if precision.cpu_has_bfloat16():
        return
    precision.cpu_has_bfloat16 = lambda: True
    for name in ("mm", "addmm", "bmm"):
        KERNELS.impl(name, summed_in_float32(getattr(torch, name)), "CPU")


def summed_in_float32(product: Callable[..., torch.Tensor]) -> Callable[..., torch.Tensor]:
    def kernel(*matrices: torch.Tensor, **factors: float) -> torch.Tensor:
        widened = [matrix.float() if matrix.dtype == torch.bfloat16 else matrix for matrix in matrices]
        # With `out`, torch calls another kernel than the one that this replaces.
        return product(*widened, **factors, out=widened[0].new_empty(0)).to(matrices[0].dtype)

    return kernel


if __name__ == "__main__":
    ensure_bfloat16()
    raise SystemExit(main())

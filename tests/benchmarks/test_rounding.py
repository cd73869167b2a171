import subprocess
import sys

from benchmarks.support.runner import FOLDER

# The imitation replaces kernels of torch for good, so it gets a process of its own.
SCRIPT = """
import torch
from benchmarks.support.rounding import ensure_bfloat16
from hf_lld.precision import product_dtype

torch.manual_seed(0)
layer = torch.nn.Linear(64, 256).bfloat16()
rows = torch.randn(128, 64).bfloat16()
by_torch = layer(rows)
ensure_bfloat16()
print(product_dtype("cpu"), (layer(rows) == by_torch).float().mean().item())
"""


def test_imitated_bfloat16_rounds_as_torch_does(monkeypatch):
    monkeypatch.delenv("HF_LLD_FULL_PRECISION", raising=False)
    dtype, share_equal = subprocess.check_output([sys.executable, "-c", SCRIPT], cwd=FOLDER.parent, text=True).split()
    assert dtype == "torch.bfloat16"
    assert float(share_equal) > 0.99

"""Time, memory and the machine. The last two are read from Linux's /proc."""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from platform import machine

# A process's peak memory starts at its parent's, so a small one starts the command.
MEASURE = """
import json, resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=sys.stderr)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(json.dumps({"seconds": round(used.ru_utime + used.ru_stime, 1), "peak_gb": round(used.ru_maxrss * 1024e-9, 3)}))
"""


def program_cost(
    arguments: Sequence[str], folder: str, environment: Mapping[str, str] = os.environ
) -> dict[str, float]:
    """Run Python on the CPU with these arguments and an empty cache, and return its `seconds` and its `peak_gb`."""
    with tempfile.TemporaryDirectory() as empty_cache:
        words = [sys.executable, "-c", MEASURE, sys.executable, *arguments]
        environment = {**environment, "HF_LLD_CACHE": empty_cache, "CUDA_VISIBLE_DEVICES": ""}
        return json.loads(subprocess.check_output(words, cwd=folder, env=environment))


def cpu_seconds(job: Callable[[], object]) -> float:
    started = time.process_time()
    job()
    return round(time.process_time() - started, 3)


def peak_bytes() -> int:
    """The most memory that this process has held. With `FRESH_PROCESS = True`, each run has its own."""
    return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0])


def hardware() -> str:
    """The processor, the threads that a run may use, and the GPU if this process has used one."""
    path = Path("/proc/cpuinfo")
    listing = path.read_text() if path.exists() else ""
    models = re.findall(r"model name\s*: (.*)", listing)
    processor = models[0] if models else machine()
    # A virtual machine gives several generations of a processor the same name, and they differ most in this.
    if listing:
        processor += " with bfloat16" if "bf16" in listing else " without bfloat16"
    threads = int(os.environ.get("OMP_NUM_THREADS") or os.cpu_count() or 1)
    parts = [processor, f"{threads} thread{'s' * (threads > 1)}"]
    if (torch := sys.modules.get("torch")) and torch.cuda.is_initialized():
        parts.append(torch.cuda.get_device_name())
    return ", ".join(parts)

"""Time, memory and the machine. The last two are read from Linux's /proc."""

import os
import re
import sys
import time
from collections.abc import Callable
from pathlib import Path
from platform import machine


def cpu_seconds(job: Callable[[], object]) -> float:
    started = time.process_time()
    job()
    return round(time.process_time() - started, 3)


def peak_bytes() -> int:
    """The most memory that this process has held. With `FRESH_PROCESS = True`, each run has its own."""
    return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0])


def hardware() -> str:
    """The processor, the threads that a run may use, and the GPU if this process has used one."""
    listing = Path("/proc/cpuinfo")
    models = re.findall(r"model name\s*: (.*)", listing.read_text()) if listing.exists() else []
    threads = int(os.environ.get("OMP_NUM_THREADS") or os.cpu_count() or 1)
    parts = [models[0] if models else machine(), f"{threads} thread{'s' * (threads > 1)}"]
    if (torch := sys.modules.get("torch")) and torch.cuda.is_initialized():
        parts.append(torch.cuda.get_device_name())
    return ", ".join(parts)

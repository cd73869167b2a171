"""Slow calls side by side, in a way that Ctrl-C can stop on every system."""

import threading
import time
from collections import deque
from collections.abc import Callable, Sequence

# On Windows, Ctrl-C cannot interrupt a wait, and is noticed only when the wait ends.
_WAIT_SECONDS = 0.1
# After Ctrl-C, the requests under way are paid for, so their answers get a moment to arrive.
_GRACE_SECONDS = 2.0


def for_each(call: Callable[[str], None], items: Sequence[str], threads: int, stopped: threading.Event) -> None:
    """Call a function on each item, in so many threads. The first error, or Ctrl-C, sets `stopped` and is raised."""
    pending = deque(items)
    errors: list[BaseException] = []

    def work() -> None:
        while not stopped.is_set():
            try:
                item = pending.popleft()
            except IndexError:
                return
            try:
                call(item)
            except BaseException as error:
                errors.append(error)
                stopped.set()

    # Python waits for a ThreadPoolExecutor's threads before it exits, but not for daemons.
    workers = [threading.Thread(target=work, daemon=True) for _ in range(min(threads, len(items)))]
    try:
        for worker in workers:
            worker.start()
        _wait_for(workers, seconds=float("inf"))
    except BaseException:
        stopped.set()
        _wait_for(workers, _GRACE_SECONDS)
        raise
    if errors:
        raise errors[0]


def _wait_for(workers: Sequence[threading.Thread], seconds: float) -> None:
    deadline = time.monotonic() + seconds
    for worker in workers:
        while worker.is_alive() and time.monotonic() < deadline:
            worker.join(_WAIT_SECONDS)

"""An object in a process of its own, whose methods can be called from this one.

A refit holds the interpreter's lock for seconds at a time, so in a thread it would hold up the saving of decisions.
"""

import errno
import multiprocessing
import os
import signal
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any, Self

from tqdm import tqdm

from hf_lld.errors import InputError, is_out_of_disk, is_out_of_memory

_NICENESS = 5


class Worker:
    """Starts the process, in which `build(*arguments)` makes the object. Leaving a `with` block ends it."""

    def __init__(self, build: Callable[..., object], *arguments: object) -> None:
        context = multiprocessing.get_context("spawn")
        self._connection, own_end = context.Pipe()
        self._process = context.Process(target=_serve, args=(own_end, build, arguments))
        self._process.start()
        own_end.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def stop(self) -> None:
        """End the process at once. Its files are written whole or not at all, so nothing is lost."""
        self._process.kill()
        self._process.join()

    def give_way(self) -> None:
        """Lower the process's priority, so that on a busy machine the browser and the server go first."""
        if hasattr(os, "setpriority") and self._process.pid is not None:
            with suppress(OSError):
                os.setpriority(os.PRIO_PROCESS, self._process.pid, os.nice(0) + _NICENESS)

    def call(self, method: str, *arguments: object) -> Any:
        """Return what a method of the object returns, or raise what it raises. Only one call may run at a time."""
        try:
            self._connection.send((method, arguments))
            error, result = self._connection.recv()
        except (EOFError, OSError):
            raise ChildProcessError(
                "The audit's process has ended, perhaps for lack of memory. Run the same command again."
            ) from None
        if error is not None:
            raise error
        return result


def _serve(connection: Connection, build: Callable[..., object], arguments: tuple[object, ...]) -> None:
    # Ctrl-C reaches both processes, and the server decides when this one ends.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    # By default a progress bar takes a lock between processes, of which Python warns once this one has been killed.
    tqdm.set_lock(threading.RLock())
    subject = build(*arguments)
    try:
        while True:
            connection.send(_outcome(subject, *connection.recv()))
    except (EOFError, OSError):
        return


def _exit_with_parent() -> None:
    """End this process, even in mid-refit, once the server has been killed."""
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)


def _outcome(subject: object, method: str, arguments: tuple[object, ...]) -> tuple[Exception | None, object]:
    """Call a method. An error is replaced by one of a plain kind, since not every error can be sent."""
    try:
        return None, getattr(subject, method)(*arguments)
    except Exception as error:
        if is_out_of_disk(error):
            return OSError(errno.ENOSPC, os.strerror(errno.ENOSPC)), None
        if is_out_of_memory(error):
            return MemoryError("Out of memory."), None
        if isinstance(error, InputError | OSError):
            return InputError(str(error)), None
        return RuntimeError(f"The audit's process failed.\n{traceback.format_exc()}"), None

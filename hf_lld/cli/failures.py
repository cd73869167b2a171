"""Turning the failures that a user can mend into one line and an exit status."""

import io
import sys
import tempfile
from collections.abc import Callable

from hf_lld.errors import InputError, is_out_of_disk, is_out_of_memory

INTERRUPTED = 130


def exit_status(program: str, work: Callable[[], None]) -> int:
    """Do the work. Any other failure is a fault of ours, and keeps its traceback."""
    if isinstance(sys.stdout, io.TextIOWrapper) and sys.stdout.errors in ("strict", "surrogateescape"):
        # A console or pipe that is not UTF-8 cannot take every text, label or path.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        work()
    except KeyboardInterrupt:
        print(f"{program}: interrupted.", file=sys.stderr)
        return INTERRUPTED
    except Exception as error:
        if is_out_of_disk(error):
            message = (
                f"The disk is full, under the output, the cache or {tempfile.gettempdir()}. "
                "Make room and repeat the command; for train, add --resume."
            )
        elif is_out_of_memory(error):
            message = "Out of memory. Use a smaller model, batch size or text length."
        elif isinstance(error, InputError | OSError):
            message = " ".join(str(error).split())
        else:
            raise
        print(f"{program}: error: {message}", file=sys.stderr)
        return 1
    return 0

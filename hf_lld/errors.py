"""The error for bad input, and telling a lack of room from other failures."""

import errno
import re


class InputError(ValueError):
    """Bad input. The message is one line that names the cause and the fix; commands print it without a traceback."""


def causes(error: BaseException | None) -> list[BaseException]:
    """The error, and those that led to it."""
    chain: list[BaseException] = []
    while error is not None and error not in chain:
        chain.append(error)
        error = error.__cause__ or error.__context__
    return chain


def is_out_of_disk(error: BaseException) -> bool:
    """By the wording too, because safetensors, tokenizers and torch raise errors of their own."""
    numbers = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
    signs = [*(rf"\(os error {number}\)" for number in numbers), "PytorchStreamWriter failed", r"unexpected pos \d+ vs"]
    return any(
        getattr(cause, "errno", None) in numbers
        or (not isinstance(cause, InputError) and re.search("|".join(signs), str(cause)))
        for cause in causes(error)
    )


def is_out_of_memory(error: BaseException) -> bool:
    """On a CPU, torch reports it as a plain `RuntimeError`."""
    return any(
        isinstance(cause, MemoryError)
        or type(cause).__name__ == "OutOfMemoryError"
        or (isinstance(cause, RuntimeError) and "DefaultCPUAllocator" in str(cause))
        for cause in causes(error)
    )

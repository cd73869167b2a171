"""The error for input that the user can fix."""


class InputError(ValueError):
    """Bad input. The message is one line that names the cause and the fix; commands print it without a traceback."""

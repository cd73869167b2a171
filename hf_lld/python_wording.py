"""Adapt errors and notices to a caller in Python.

The commands and the public functions share their code, and so their messages. Those messages name a command's flags,
and many begin with a file's name. A Python caller has keywords in place of flags, and a table in place of a file.
"""

import functools
import inspect
import logging
import re
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from typing import ParamSpec, TypeVar

from hf_lld.errors import InputError

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_FLAG = re.compile(r"(?<![\w-])--[a-z][a-z-]*[a-z]")
# These stand where a file's name would, so they are in lower case even at the start of a sentence.
_DATA_IN_MEMORY = re.compile(r"(^|\. )the (?=DataFrame|Dataset|list of |dict of |second opinion)")
# A keyword has its flag's name, unless it is one of these.
_OTHER_KEYWORDS = {"annotator_column": "annotators"}
_HINT_START = "In Python, "


def worded_for_python(*more_keywords: str) -> Callable[[Callable[Arguments, Result]], Callable[Arguments, Result]]:
    """Make a decorator for a public function, whose errors and notices then name its keywords beside the flags.

    `more_keywords` are those that the function's signature does not show, because it takes them as `**kwargs`.
    """

    def decorate(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
        keywords = {*inspect.signature(function).parameters, *more_keywords}

        @functools.wraps(function)
        def reworded_function(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
            with _rewording(keywords):
                return function(*args, **kwargs)

        return reworded_function

    return decorate


def reworded(message: str, keywords: Collection[str]) -> str:
    """Begin a message's sentences with a capital, and add which of the `keywords` stand for the flags that it names."""
    message = _DATA_IN_MEMORY.sub(r"\1The ", message)
    if _HINT_START in message:
        return message
    hints = []
    for flag in dict.fromkeys(_FLAG.findall(message)):
        keyword = flag.removeprefix("--").replace("-", "_")
        if keyword not in keywords:
            keyword = _OTHER_KEYWORDS.get(keyword, keyword)
        if keyword in keywords:
            hints.append(f"{keyword}= for {flag}")
    if not hints:
        return message
    return f"{message} {_HINT_START}use {' and '.join(hints)}."


@contextmanager
def _rewording(keywords: Collection[str]) -> Iterator[None]:
    """Reword the package's notices within the block, and any `InputError` that ends it."""

    def reword_notice(record: logging.LogRecord) -> bool:
        record.msg = reworded(record.getMessage(), keywords)
        record.args = ()
        return True

    # A logger's filters do not see the records of its children, so each module's logger needs its own.
    names = [name for name in list(logging.root.manager.loggerDict) if name.startswith("hf_lld.")]
    loggers = [logging.getLogger(name) for name in names]
    for logger in loggers:
        logger.addFilter(reword_notice)
    try:
        yield
    except InputError as error:
        error.args = (reworded(str(error), keywords),)
        raise
    finally:
        for logger in loggers:
            logger.removeFilter(reword_notice)

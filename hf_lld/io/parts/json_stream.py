"""Parse JSON Lines, or one long JSON array, a value at a time."""

import json
import re
from collections.abc import Iterator

from hf_lld.errors import InputError
from hf_lld.io.json_records import DECODER, VALUE_START, decode_value, json_error

# The end of a chunk may cut a word such as `-Infinity`, or an escape, and the error then lies at its start.
_LONGEST_TOKEN = 16
_NOT_SPACE = re.compile(r"\S")
_ARRAY_START = re.compile(r"\s*\[")


def is_sequence_of_values(start: str) -> bool:
    """Return whether the `start` of a file has a whole JSON value, and more after it."""
    first = VALUE_START.search(start)
    if first is None:
        return False
    try:
        _, end = DECODER.raw_decode(start, first.start())
    except (ValueError, RecursionError):
        return False
    return VALUE_START.search(start, end) is not None


def is_long_array(start: str) -> bool:
    """Return whether a file opens an array that does not end within its `start`, and whose first entry does."""
    opening = _ARRAY_START.match(start)
    return opening is not None and not is_sequence_of_values(start) and is_sequence_of_values(start[opening.end() :])


class JsonStream:
    """The values in a text that arrives in chunks.

    Args:
        chunks: The text.
        source: The file's name, for messages.
    """

    def __init__(self, chunks: Iterator[str], source: str) -> None:
        self._chunks = chunks
        self._source = source
        self._text = ""
        self._position = 0
        # These say where in the file the text that is held starts, for messages.
        self._lines_before = 0
        self._columns_before = 0

    def values(self) -> Iterator[tuple[object, int]]:
        """Yield each value of the text, with the number of its characters."""
        while self._skip_to(VALUE_START):
            yield self._next_value()

    def entries(self) -> Iterator[tuple[object, int]]:
        """Yield each entry of the one array that the text holds, with the number of its characters."""
        mark = self._skip_to(_NOT_SPACE)
        while mark != "]":
            # This moves past the opening bracket or a comma.
            self._position += 1
            self._skip_to(_NOT_SPACE)
            yield self._next_value()
            mark = self._skip_to(_NOT_SPACE)
            if mark not in (",", "]"):
                raise self._explained(json.JSONDecodeError("Expecting ',' delimiter", self._text, self._position))
        self._position += 1
        if self._skip_to(VALUE_START):
            raise InputError(f"{self._source} goes on after its list of records. Fix it, or export again.")

    def _skip_to(self, pattern: re.Pattern[str]) -> str:
        """Move to the next character that matches, and return it. It is blank at the end of the text."""
        while (found := pattern.search(self._text, self._position)) is None:
            self._position = len(self._text)
            if not self._read_more():
                return ""
        self._position = found.start()
        return found[0]

    def _next_value(self) -> tuple[object, int]:
        """Parse the value at the position, reading on for as long as it may have been cut by the end of a chunk."""
        while True:
            try:
                value, end = decode_value(self._text, self._position)
            except (ValueError, RecursionError) as error:
                if self._may_be_cut(error) and self._read_more():
                    continue
                raise self._explained(error) from error
            size = end - self._position
            self._position = end
            return value, size

    def _explained(self, error: Exception) -> InputError:
        """Explain an error in the text that is held, by its place in the whole file."""
        if isinstance(error, json.JSONDecodeError) and error.lineno == 1:
            error.colno += self._columns_before
        return json_error(error, self._text, self._position, self._source, self._lines_before)

    def _may_be_cut(self, error: Exception) -> bool:
        """Return whether more text could mend an error."""
        if not isinstance(error, json.JSONDecodeError):
            return False
        return error.msg.startswith("Unterminated string") or error.pos > len(self._text) - _LONGEST_TOKEN

    def _read_more(self) -> bool:
        """Drop the text that was parsed, and add at least as much as is left. Return whether there was any to add."""
        left = self._text[self._position :]
        added = ""
        for chunk in self._chunks:
            added += chunk
            if len(added) >= len(left):
                break
        if not added:
            return False
        *whole_lines, last_line = self._text[: self._position].split("\n")
        self._lines_before += len(whole_lines)
        self._columns_before = len(last_line) if whole_lines else self._columns_before + len(last_line)
        self._text = left + added
        self._position = 0
        return True

"""Check the texts of a table, all at once or a part at a time."""

import logging

from hf_lld.errors import InputError
from hf_lld.labels.texts import LabelledTexts
from hf_lld.wording import counted, listed

logger = logging.getLogger(__name__)

MAX_TEXT_CHARACTERS = 1_000_000
NAMED_ROWS = 5


class TextChecks:
    """Refuses a text that is too long and a column without any text, and names the rows whose text is blank.

    Attributes:
        rows: How many rows have been added.
    """

    def __init__(self, source: str) -> None:
        self.source = source
        self.rows = 0
        self._has_text: dict[str, bool] = {}
        self._blank_count = 0
        self._first_blank_rows: list[int] = []

    def add(self, data: LabelledTexts) -> None:
        """Check the table's next rows."""
        for row, text in enumerate(data.texts, start=self.rows):
            if len(text) > MAX_TEXT_CHARACTERS:
                raise InputError(
                    f"Row {row} of {self.source} has {len(text):,} characters, and the limit is "
                    f"{MAX_TEXT_CHARACTERS:,}. Shorten or split that text."
                )
        for name, column in data.columns.items():
            self._has_text[name] = self._has_text.get(name) or any(map(str.strip, column))
        blank = [row for row, text in enumerate(data.texts, start=self.rows) if not text or text.isspace()]
        self._blank_count += len(blank)
        self._first_blank_rows = (self._first_blank_rows + blank)[:NAMED_ROWS]
        self.rows += len(data)

    def finish(self) -> None:
        """Report what only the whole table shows."""
        for name, has_text in self._has_text.items():
            if not has_text:
                raise InputError(
                    f"The column {name!r} of {self.source} holds no text. Choose another with --text-column."
                )
        if self._blank_count:
            unnamed = self._blank_count - len(self._first_blank_rows)
            rows = listed(self._first_blank_rows) + (f" and {unnamed:,} more" if unnamed else "")
            logger.warning(
                f"{self.source} has {counted(self._blank_count, 'row')} without text: {rows} (counted from 0)."
            )

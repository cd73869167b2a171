"""`reviewed.csv`, which is the one record of the reviews. Any command reads it as `--reviewed`."""

import codecs
import csv
import io
import logging
from collections.abc import Sequence
from itertools import count
from pathlib import Path

import pandas as pd

from hf_lld.audit.output.page_data.labels import label_text
from hf_lld.errors import InputError
from hf_lld.io.table_writing import escape_formula
from hf_lld.labels.kinds.lists import ListTask
from hf_lld.labels.reviews.files import with_reviews
from hf_lld.labels.reviews.lines import id_heading
from hf_lld.labels.texts import LabelledTexts
from hf_lld.server.folder import sync_folder, write_durably
from hf_lld.server.messages import Review

logger = logging.getLogger(__name__)

_REVIEW_COLUMNS = ["row", "reviewed_label", "picked", "queue_position", "drop"]


def review_table(reviews: Sequence[Review]) -> pd.DataFrame:
    """Return the reviews as the file has them, but for the columns that find a row again after the data has changed."""
    return pd.DataFrame([_review_cells(review) for review in reviews], columns=_REVIEW_COLUMNS)


def _review_cells(review: Review) -> list[str]:
    label = escape_formula(review.label or "")
    return [str(review.row), label, review.picked, str(review.position or ""), "yes" if review.junk else ""]


class ReviewedFile:
    """Writes the whole file for each change, so that it is complete and readable at every moment."""

    def __init__(self, path: Path, data: LabelledTexts) -> None:
        self.path = path
        self._data = data
        self._given = data.given_names
        self._labelled_count = int(data.is_labelled.sum())
        self._known_names = set(data.classes)
        self._lines: dict[Review, bytes] = {}
        self._written_stamp: tuple[int, int] | None = None

    def require_readable(self, reviews: Sequence[Review], new: Review) -> None:
        """Refuse a `new` review that would make the file unreadable, such as a class that looks like a slip."""
        if new.junk:
            is_usual = not 0 < self._labelled_count <= sum(review.junk for review in reviews)
        else:
            is_usual = self._known_names.issuperset(self._names_in(new))
        # Reading every review takes too long to do for each key.
        if is_usual:
            return
        try:
            with_reviews(self._data, review_table(reviews))
        except InputError as error:
            raise InputError(str(error).replace("the DataFrame", "The review")) from None
        if not new.junk:
            self._known_names.update(self._names_in(new))

    def write(self, reviews: Sequence[Review]) -> None:
        """Store just these reviews. Without any there is no file, since no command reads an empty table."""
        content = b""
        if reviews:
            id_column = [] if self._data.ids is None else [str(id_heading(self._data))]
            header = _csv_line([*_REVIEW_COLUMNS, "original_label", "text", *map(escape_formula, id_column)])
            # Without the mark, Excel takes UTF-8 for the system's encoding.
            content = b"".join([codecs.BOM_UTF8, header, *map(self._line, reviews)])
        self._keep_other_version(content)
        if content:
            write_durably(self.path, content)
        else:
            self.path.unlink(missing_ok=True)
            sync_folder(self.path.parent)
        self._written_stamp = self._stamp()

    def _names_in(self, review: Review) -> list[str]:
        task = self._data.task
        label = review.label or ""
        return task.row_label(label, review.row, self._data.classes) if isinstance(task, ListTask) else [label]

    def _line(self, review: Review) -> bytes:
        if review not in self._lines:
            data = self._data
            cells = [label_text(self._given[review.row], data.task) or "", data.texts[review.row]]
            if data.ids is not None:
                cells.append(data.ids[review.row])
            self._lines[review] = _csv_line([*_review_cells(review), *map(escape_formula, cells)])
        return self._lines[review]

    def _stamp(self) -> tuple[int, int] | None:
        try:
            status = self.path.stat()
        except FileNotFoundError:
            return None
        return status.st_mtime_ns, status.st_size

    def _keep_other_version(self, content: bytes) -> None:
        """Copy a file that this run did not write. It may have a user's notes, or reviews of rows that are gone."""
        stamp = self._stamp()
        if stamp is None or stamp == self._written_stamp:
            return
        other = self.path.read_bytes()
        if other != content:
            copies = (self.path.with_stem(f"{self.path.stem}-before-{number}") for number in count(1))
            copy = next(path for path in copies if not path.exists())
            write_durably(copy, other)
            logger.warning(f"{self.path} will be replaced. Its earlier content is kept as {copy.name}.")
        self._written_stamp = stamp


def _csv_line(cells: Sequence[str]) -> bytes:
    line = io.StringIO()
    csv.writer(line).writerow(cells)
    return line.getvalue().encode(errors="replace")

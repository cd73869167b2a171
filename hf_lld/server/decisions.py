"""The reviewer's decisions. A change is on the disk before it is in memory, so nothing unsaved can be confirmed."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from hf_lld.errors import InputError
from hf_lld.server.folder import REVIEWED_FILE, STEPS_FILE, read_record, write_record
from hf_lld.server.messages import Entry, Opening, Review
from hf_lld.server.reviewed_file import ReviewedFile

_CHANGED_ELSEWHERE = "Another tab has just changed this row."


class Step(NamedTuple):
    """One decision on a row: a `Review`, or with neither a label nor `junk` a skip.

    Its `time` counts the decisions. Those of one click share it, and one that came from a file has 0 and stays.
    """

    row: int
    picked: str
    position: int
    label: str | None
    junk: bool
    time: int

    @property
    def entry(self) -> Entry:
        return Entry(self.row, self.picked, self.position)

    @property
    def review(self) -> Review | None:
        if self.label is None and not self.junk:
            return None
        return Review(self.row, self.picked, self.position, self.label, self.junk)


class Decisions:
    """Each row's steps, of which the last stands.

    `reviewed.csv` has the reviews that stand, and the folder's other file only adds the skips and what Undo needs. So
    the user may edit the reviews, or change the data, between two runs.

    Attributes:
        revision: How many changes this run has made.
        reviews: Those that stand, by their rows' order.
    """

    def __init__(self, folder: Path, opening: Opening) -> None:
        self.revision = 0
        self._steps_path = folder / STEPS_FILE
        self._fingerprint = opening.fingerprint
        self._file = ReviewedFile(folder / REVIEWED_FILE, opening.data)
        stored = [Step(*entry) for entry in read_record(self._steps_path, self._fingerprint)]
        self._steps = _steps_that_fit(stored, opening.reviews)
        self._last_time = max((step.time for step in stored), default=0)
        self._revision_of_row = dict.fromkeys(self._steps, 0)
        self.reviews = _standing_reviews(self._steps)
        self._write_steps(self._steps)
        self._file.write(self.reviews)

    def latest(self, row: int) -> Step | None:
        """Return the step that stands for a row, if it has one."""
        steps = self._steps.get(row)
        return steps[-1] if steps else None

    def changes_since(self, revision: int) -> list[tuple[int, Step | None]]:
        """List the rows that have changed since a revision, each with the step that now stands. -1 asks for all."""
        return [(row, self.latest(row)) for row, changed in self._revision_of_row.items() if changed > revision]

    def add(self, entries: Sequence[Entry], label: str | None, junk: bool) -> None:
        """Decide some rows alike, or with neither a label nor `junk` skip them."""
        changes = {}
        for entry in entries:
            earlier = self._steps.get(entry.row, [])
            # A second thought does not change how the row was picked.
            origin = earlier[0].entry if earlier else entry
            step = Step(*origin, label, junk, self._last_time + 1)
            if earlier and step.review is None:
                raise InputError(_CHANGED_ELSEWHERE)
            changes[entry.row] = [*earlier, step]
        self._save(changes, new=step.review)
        self._last_time += 1

    def undo(self, times: Mapping[int, int]) -> list[Step]:
        """Take back and return the latest step of some rows. `times` has the time of each, as the page knows it."""
        undone = []
        for row, time in times.items():
            step = self.latest(row)
            if step is None or step.time != time:
                raise InputError(_CHANGED_ELSEWHERE)
            if not time:
                raise InputError("A review that came from a file cannot be undone. Decide the row again.")
            undone.append(step)
        self._save({row: self._steps[row][:-1] for row in times})
        return undone

    def _save(self, changes: Mapping[int, list[Step]], new: Review | None = None) -> None:
        steps = {**self._steps, **changes}
        reviews = _standing_reviews(steps)
        if reviews == self.reviews:
            self._write_steps(steps)
        else:
            if new is not None:
                self._file.require_readable(reviews, new)
            self._file.write(reviews)
            self.reviews = reviews
            # The decision is safe by now. Without this file, it only could not be undone after a restart.
            with suppress(OSError):
                self._write_steps(steps)
        self._steps = steps
        self.revision += 1
        self._revision_of_row |= dict.fromkeys(changes, self.revision)

    def _write_steps(self, steps: Mapping[int, list[Step]]) -> None:
        write_record(self._steps_path, self._fingerprint, [step for own in steps.values() for step in own])


def _standing_reviews(steps: Mapping[int, list[Step]]) -> list[Review]:
    latest = (own[-1].review for _, own in sorted(steps.items()) if own)
    return [review for review in latest if review is not None]


def _steps_that_fit(stored: Sequence[Step], reviews: Sequence[Review]) -> dict[int, list[Step]]:
    """Keep the stored steps of the rows for which they end as the reviews do. Any other review gets one step."""
    steps: dict[int, list[Step]] = {}
    for step in stored:
        steps.setdefault(step.row, []).append(step)
    review_of_row = {review.row: review for review in reviews}
    fitting = {row: own for row, own in steps.items() if own[-1].review == review_of_row.get(row)}
    return {review.row: [Step(*review, time=0)] for review in reviews} | fitting

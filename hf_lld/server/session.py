"""One run of a review: its decisions, and the refits that follow them in the background."""

import asyncio
import json
import logging
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any, Protocol

from hf_lld.audit.output.next_steps import command_line
from hf_lld.errors import InputError, is_out_of_disk
from hf_lld.server.decisions import Decisions
from hf_lld.server.folder import PROGRESS_FILE, REVIEWED_FILE, read_record, write_record
from hf_lld.server.messages import Opening, Refit, Review
from hf_lld.server.turns import Turns

logger = logging.getLogger(__name__)


class Remote(Protocol):
    """A `Subject`, whose methods are called by their names."""

    def call(self, method: str, *arguments: object) -> Any: ...


class Session:
    """Its methods all run on the server's one event loop, so they need no locks against each other.

    Attributes:
        opening: What does not change.
        refit: The latest result, which may lag behind the decisions.
    """

    def __init__(self, folder: Path, subject: Remote) -> None:
        """Do the slow first fit, with any earlier reviews. The subject must have `read` its input."""
        self.opening: Opening = subject.call("open")
        self.folder = folder.resolve()
        self.decisions = Decisions(folder, self.opening)
        self._subject = subject
        # The subject does one thing at a time, and this lock serves its callers in order.
        self._subject_lock = asyncio.Lock()
        self._has_changed = asyncio.Event()
        self._turns = Turns(self.decisions)
        self._history = read_record(folder / PROGRESS_FILE, self.opening.fingerprint)
        self._refit_count = 0
        self._refit_problem: str | None = None
        self._cleaned: tuple[str, list[Review]] | None = None
        reviews = self.decisions.reviews
        self._use(subject.call("refit", reviews), reviews)

    @property
    def is_up_to_date(self) -> bool:
        """Whether the latest result has every review."""
        return self._refit_reviews == self.decisions.reviews

    def state(self, since: int) -> dict[str, Any]:
        """Return what a tab needs to catch up, if it knows the decisions up to the revision `since`."""
        changes = self.decisions.changes_since(since)
        cleaned = None
        if self._cleaned is not None:
            outcome, reviews = self._cleaned
            cleaned = {"outcome": outcome, "isOutdated": reviews != self.decisions.reviews}
        return {
            "revision": self.decisions.revision,
            "steps": [(row, step and step._asdict()) for row, step in changes],
            "current": self._current_row(),
            "refit": self._refit_count,
            "isRefitting": not self.is_up_to_date,
            "refitProblem": None if self.is_up_to_date else self._refit_problem,
            "reviewedFile": str(self.folder / REVIEWED_FILE),
            "command": self.next_command(),
            "cleaned": cleaned,
        }

    def findings(self) -> bytes:
        """Return the latest findings, after a line that has their number and the points of the plot."""
        own_part = json.dumps({"refit": self._refit_count, "history": self._history})
        return b"\n".join([own_part.encode(), self.refit.findings])

    def decide(self, rows: Sequence[int], label: str | None, junk: bool) -> None:
        """Save a label for some rows, or mark them as junk, or with neither skip them."""
        self.decisions.add([self._turns.entry_for(row) for row in rows], label, junk)
        self._has_changed.set()

    def undo(self, times: Mapping[int, int]) -> None:
        """Take back the latest step of some rows, and ask about them again."""
        undone = self.decisions.undo(times)
        self._turns.ask_again([step.entry for step in sorted(undone, key=lambda step: step.time)])
        self._has_changed.set()

    async def write_cleaned(self, fill: bool) -> None:
        """Write the cleaned table with every review so far, once any refit that is under way has ended."""
        async with self._subject_lock:
            reviews = self.decisions.reviews
            self._cleaned = None
            outcome = await asyncio.to_thread(self._subject.call, "write", reviews, fill)
        self._cleaned = (outcome, reviews)

    async def keep_refitting(self) -> None:
        """Refit whenever the reviews have changed. The decisions that come during one refit all go into the next."""
        while True:
            await self._has_changed.wait()
            self._has_changed.clear()
            async with self._subject_lock:
                if not self.is_up_to_date:
                    await self._refit()

    def next_command(self) -> str:
        """Return the command that trains on the reviews so far, or that compares with them."""
        name, *arguments = self.opening.command
        if self.decisions.reviews:
            arguments += ["--reviewed", str(self.folder / REVIEWED_FILE)]
        stem = "model" if name == "train" else "comparison"
        folders = (self.folder / (stem if number == 1 else f"{stem}-{number}") for number in count(1))
        unused = next(folder for folder in folders if not folder.exists())
        return command_line(name, *arguments, "--output-dir", str(unused))

    def _current_row(self) -> dict[str, Any] | None:
        entry = self._turns.current()
        if entry is None:
            return None
        # The page of very large data has some texts only in part.
        return {"row": entry.row, "texts": [texts[entry.row] for texts in self.opening.data.columns.values()]}

    async def _refit(self) -> None:
        reviews = self.decisions.reviews
        try:
            refit = await asyncio.to_thread(self._subject.call, "refit", reviews)
        except Exception as error:
            # Decisions can still be saved, so the review goes on with the last queue.
            problem = problem_in_words(error)
            if problem != self._refit_problem:
                logger.warning(f"The figures could not be brought up to date. {error}")
            self._refit_problem = problem
        else:
            self._use(refit, reviews)

    def _use(self, refit: Refit, reviews: list[Review]) -> None:
        self.refit = refit
        self._refit_reviews = reviews
        self._refit_count += 1
        self._refit_problem = None
        self._turns.follow(refit.queue)
        self._extend_history(refit.point)

    def _extend_history(self, point: dict[str, Any] | None) -> None:
        """Add a point to the plot. After an undo it takes the place of the points that had more reviews."""
        history = []
        if point is not None:
            history = [*(earlier for earlier in self._history if earlier["reviews"] < point["reviews"]), point]
        if history != self._history:
            self._history = history
            # A full disk is reported with the next decision, and the next refit stores all the points.
            with suppress(OSError):
                write_record(self.folder / PROGRESS_FILE, self.opening.fingerprint, history)


def problem_in_words(error: Exception) -> str:
    """Say what went wrong, for the page."""
    if is_out_of_disk(error):
        return "The disk is full. Make room, and try again."
    if isinstance(error, PermissionError):
        return f"{error}. If a spreadsheet has that file open, close it and try again."
    if isinstance(error, InputError | OSError | MemoryError):
        return str(error)
    return "This is a fault of hf_lld, and the terminal has the details."

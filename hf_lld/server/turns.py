"""Which row the page asks about next."""

from collections.abc import Sequence

from hf_lld.server.decisions import Decisions
from hf_lld.server.messages import Entry


class Turns:
    """The latest queue, behind the rows that the reviewer has already seen.

    A refit never replaces the row on show, since the next key is meant for that one.
    """

    def __init__(self, decisions: Decisions) -> None:
        self._decisions = decisions
        self._queue: dict[int, Entry] = {}
        self._seen: list[Entry] = []

    def follow(self, queue: Sequence[Entry]) -> None:
        """Go on with the queue of a refit."""
        self._queue = {entry.row: entry for entry in queue}

    def current(self) -> Entry | None:
        """Return the row that is due, and hold it until it is decided or skipped."""
        self._seen = [entry for entry in self._seen if self._is_open(entry)]
        if not self._seen:
            upcoming = next(filter(self._is_open, self._queue.values()), None)
            if upcoming is None:
                return None
            self._seen = [upcoming]
        return self._seen[0]

    def ask_again(self, entries: Sequence[Entry]) -> None:
        """Put first some rows whose decision was undone, as far as they came from the queue."""
        queued = [entry for entry in entries if entry.picked != Entry(entry.row).picked]
        self._seen = [*queued, *self._seen]

    def entry_for(self, row: int) -> Entry:
        """Say how a row was picked that is being decided now.

        An uncertain row teaches the model because the audit chose it. One that the reviewer chose from the list was
        chosen for its outcome, and so counts as picked by hand, unless that would leave a gap in the fixed stream.
        """
        for entry in self._seen:
            if entry.row == row:
                return entry
        entry = self._queue.get(row, Entry(row))
        is_out_of_turn = entry.picked == "uncertain" and not entry.position
        return Entry(row) if is_out_of_turn else entry

    def _is_open(self, entry: Entry) -> bool:
        return self._decisions.latest(entry.row) is None

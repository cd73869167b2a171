"""The answers that have been paid for, by server, model and prompt."""

import hashlib
import json
import uuid
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from hf_lld.io.chat.replies import Reply, without_reasoning
from hf_lld.io.storage import cache_folder

FORMAT_VERSION = 2
# Format 1 limited replies to so many tokens, and a token has at least one byte.
_FORMAT_1_LIMIT = 1_024


class AnswerCache:
    """Finished answers. Each run appends to a file of its own, so runs may overlap.

    Args:
        url: The server's address.
        llm: The model's name.
        reasoning_effort: It changes the answers, so each level has its own.
        names_class: Tells whether a text names a class. Format 1 also kept cut replies, and those do not.
    """

    def __init__(self, url: str, llm: str, reasoning_effort: str | None, names_class: Callable[[str], bool]) -> None:
        folder = _folder([FORMAT_VERSION, url, llm, reasoning_effort])
        self._file = folder / f"{uuid.uuid4().hex}.jsonl"
        self._replies = {key: Reply(text, tokens) for key, text, tokens in _records(folder, width=3)}
        self._names_class = names_class
        self._unchecked: dict[str, str] = {}
        if reasoning_effort is None:
            for key, text in _records(_folder([1, url, llm]), width=2):
                self._unchecked[key] = without_reasoning(text)

    def get(self, prompt: str) -> Reply | None:
        key = _digest(prompt)
        if key in self._replies:
            return self._replies[key]
        if key in self._unchecked and self._seems_finished(self._unchecked[key]):
            return Reply(self._unchecked[key])
        return None

    def create_folder(self) -> None:
        """Call it before anything is paid for, since it fails where answers cannot be kept."""
        self._file.parent.mkdir(parents=True, exist_ok=True)

    def add(self, prompt: str, reply: Reply) -> None:
        """Keep an answer at once, so that a kill loses none. Call it from one thread at a time."""
        key = _digest(prompt)
        self._replies[key] = reply
        with self._file.open("a", encoding="utf-8") as file:
            file.write(json.dumps([key, reply.text, reply.tokens]) + "\n")

    def _seems_finished(self, text: str) -> bool:
        """Format 1 does not say how a reply ended. One that is too short to have met the limit must still answer."""
        return len(text.encode(errors="replace")) < _FORMAT_1_LIMIT and self._names_class(text)


def _folder(identity: list[object]) -> Path:
    return cache_folder() / "answers" / _digest(json.dumps(identity))


def _records(folder: Path, width: int) -> Iterator[list[Any]]:
    """The lines of a folder's files, each a list of `width` values that starts with a key and a text."""
    for file in sorted(folder.glob("*.jsonl")):
        for line in file.read_bytes().splitlines():
            record = None
            # A kill may have cut the last line.
            with suppress(ValueError):
                record = json.loads(line)
            if isinstance(record, list) and len(record) == width and isinstance(record[1], str):
                yield record


def _digest(text: str) -> str:
    return hashlib.blake2b(text.encode(errors="replace"), digest_size=16).hexdigest()

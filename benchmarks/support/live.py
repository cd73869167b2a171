"""Running `hf-lld review` as a user does, for its tests, its benchmarks and the README's picture."""

import json
import re
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from http.client import HTTPConnection
from typing import Any, NamedTuple
from urllib.parse import parse_qs, urlsplit

_ADDRESS = re.compile(r"http://127\.0\.0\.1:\d+/\S*")
_PATIENCE_SECONDS = 300


class Answer(NamedTuple):
    """What the server said."""

    status: int
    headers: dict[str, str]
    text: str


class Client:
    """Makes the page's own requests of the server at an address."""

    def __init__(self, address: str) -> None:
        self.address = address
        parts = urlsplit(address)
        self.port = parts.port
        [self.token] = parse_qs(parts.query)["token"]

    def request(self, path: str, body: object = None, headers: dict[str, str] | None = None) -> Answer:
        """Get a path, or post a `body` to it. Any `headers` take the place of the one with the token."""
        connection = HTTPConnection("127.0.0.1", self.port, timeout=_PATIENCE_SECONDS)
        if headers is None:
            headers = {"Authorization": f"Bearer {self.token}"}
        try:
            if body is None:
                connection.request("GET", path, headers=headers)
            else:
                connection.request("POST", path, json.dumps(body).encode(), headers)
            response = connection.getresponse()
            return Answer(response.status, dict(response.getheaders()), response.read().decode())
        finally:
            connection.close()

    def state(self, path: str = "/state", body: object = None) -> dict[str, Any]:
        """Make a request that must succeed, and return the state after it."""
        answer = self.request(path, body)
        assert answer.status == 200, answer.text
        return json.loads(answer.text)

    def decide(self, row: int, label: str | None, junk: bool = False) -> dict[str, Any]:
        return self.state("/decide", {"rows": [row], "label": label, "junk": junk})

    def undo(self, row: int) -> dict[str, Any]:
        step = dict(self.state()["steps"])[row]
        return self.state("/undo", {"rows": [row], "times": [step["time"]]})

    def review(self, count: int, label_of: Callable[[int], str]) -> list[int]:
        """Decide the next rows of the queue, as far as it has any, and return them."""
        rows: list[int] = []
        current = self.state()["current"]
        while current is not None and len(rows) < count:
            rows.append(current["row"])
            current = self.decide(rows[-1], label_of(rows[-1]))["current"]
        return rows

    def findings(self) -> dict[str, Any]:
        """Wait for the refit, and return its findings with the plot's `history`, but without the lists for each row."""
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while (state := self.state())["isRefitting"]:
            assert not state["refitProblem"], state["refitProblem"]
            assert time.monotonic() < deadline
            time.sleep(0.02)
        own_part, findings, *_ = self.request("/findings").text.split("\n")
        return json.loads(own_part) | json.loads(findings)


class RunningCommand(Client):
    """The command in a process of its own. `output` has what it has printed up to its address, or up to its end."""

    def __init__(self, process: subprocess.Popen[str]) -> None:
        self.process = process
        self.output = ""
        assert process.stdout is not None
        for line in process.stdout:
            self.output += line
            if found := _ADDRESS.search(line):
                super().__init__(found[0])
                return
        raise RuntimeError(f"The command ended without an address, and printed: {self.output}")

    def interrupt(self) -> int:
        """Press Ctrl-C, and return the exit status."""
        self.process.send_signal(signal.SIGINT)
        assert self.process.stdout is not None
        self.output += self.process.stdout.read()
        return self.process.wait()

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()


@contextmanager
def running_review(arguments: Sequence[object], opens_browser: bool = False) -> Iterator[RunningCommand]:
    """Start `hf-lld review` with these arguments, wait for its address, and kill it at the end of the block."""
    command = [sys.executable, "-m", "hf_lld", "review", *map(str, arguments)]
    if not opens_browser:
        command.append("--no-browser")
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield RunningCommand(process)
        finally:
            process.kill()

"""Why a request got no answer, in words that name the cause and the fix."""

import re
from enum import Enum, auto

CHECK_ADDRESS = "Check the model's name in --llm, and the address in --base-url, which usually ends in /v1."
_LONGEST_QUOTE = 300
_TOO_LONG = re.compile(
    r"context.(length|size|window)|model.len\b|too (long|large|many tokens)|token limit", re.IGNORECASE
)
_COUNTS_REPLY = re.compile(r"max_\w*tokens|completion|output", re.IGNORECASE)
_NO_QUOTA = re.compile(
    r"insufficient.(quota|balance|credit|funds)|billing_|credit balance|your current quota", re.IGNORECASE
)
_PASSING_LIMIT = re.compile(r"(retry|try again) (in|after)", re.IGNORECASE)


class Cause(Enum):
    """The kinds of failure that call for different steps."""

    # No request can succeed, as with a wrong key or an exhausted quota.
    HOPELESS = auto()
    # Nothing replies at the address.
    UNREACHABLE = auto()
    # The server is slow, overloaded or down for now.
    BUSY = auto()
    # The server raised an error of its own, perhaps over a setting that it does not know.
    CRASHED = auto()
    # The server will not take this text or these settings.
    REJECTED = auto()
    # The text does not fit the model's context.
    TOO_LONG = auto()
    # What came back is not a chat's reply.
    GARBLED = auto()
    # The model reached the limit on tokens before it had finished.
    CUT = auto()
    # The model refused, was stopped by a filter, or said nothing.
    DECLINED = auto()


class NoAnswer(Exception):
    """A request that got no finished answer.

    Attributes:
        cause: The kind of failure.
        problem: A sentence on what happened.
        advice: A sentence on the fix, if one is known.
        details: The server's own words, in which it may name a setting.
    """

    def __init__(self, cause: Cause, problem: str, advice: str = "", details: str = "") -> None:
        super().__init__(f"{problem} {advice}".strip())
        self.cause = cause
        self.problem = problem
        self.advice = advice
        self.details = details

    @property
    def is_from_model(self) -> bool:
        """Whether the model itself replied, which shows that the address, the key and the settings are right."""
        return self.cause in (Cause.CUT, Cause.DECLINED)


def server_failure(host: str, status: int, body: object, key_advice: str) -> NoAnswer:
    """The failure that an HTTP status and an error's body stand for."""
    said = _words_of(body)
    problem = f"A request to {host} failed ({status}: {quoted(said)})."
    if is_out_of_quota(status, str(body)):
        return NoAnswer(Cause.HOPELESS, problem, "The quota is used up. Add credit, and repeat the command.")
    if status == 401:
        return NoAnswer(Cause.HOPELESS, problem, key_advice)
    if status == 404:
        return NoAnswer(Cause.HOPELESS, problem, CHECK_ADDRESS)
    if status == 429:
        return NoAnswer(Cause.BUSY, problem, "Check your quota, or lower --concurrency.")
    if status == 408 or status > 501:
        return NoAnswer(Cause.BUSY, problem, "Try again later, or lower --concurrency.")
    if status == 413 or _TOO_LONG.search(said):
        advice = "Shorten the text, or choose a model with a longer context."
        if _COUNTS_REPLY.search(said):
            advice += " The reply's limit counts too, so a lower --max-tokens may help."
        return NoAnswer(Cause.TOO_LONG, problem, advice)
    if isinstance(body, dict) and body.get("param"):
        said = str(body["param"])
    return _failure_without_advice(status, problem, said)


def _failure_without_advice(status: int, problem: str, said: str) -> NoAnswer:
    """Classify a failure for which no fix is known by its status alone. What the server `said` may name a setting."""
    if status >= 500:
        return NoAnswer(Cause.CRASHED, problem, details=said)
    if status >= 400:
        return NoAnswer(Cause.REJECTED, problem, details=said)
    return NoAnswer(Cause.GARBLED, problem)


def is_out_of_quota(status: int, body: str) -> bool:
    """Whether the account can pay for no more. Some servers call a limit per minute a quota, but say when to retry."""
    if status == 402:
        return True
    return status in (400, 403, 429) and bool(_NO_QUOTA.search(body)) and not _PASSING_LIMIT.search(body)


def quoted(words: str) -> str:
    """A server's or a model's words, on one short line."""
    return " ".join(words.split())[:_LONGEST_QUOTE].rstrip(".")


def _words_of(body: object) -> str:
    """An error's message. Servers send it as a plain string, or under one of a few keys."""
    if isinstance(body, list):
        return "; ".join(map(_words_of, body))
    if isinstance(body, dict):
        for key in ("error", "message", "detail"):
            if body.get(key):
                return _words_of(body[key])
    return str(body or "no reason given")

"""From a server's response to the model's finished answer, without its reasoning."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from hf_lld.io.chat.failures import CHECK_ADDRESS, Cause, NoAnswer, quoted

# Servers differ in what they call a reply that ended by itself, and some give no reason.
_FINISHED = frozenset({"", "stop", "stop_sequence", "eos", "eos_token", "end_turn", "complete"})
_CUT = frozenset({"length", "max_tokens", "model_length"})
_TAG = r"(?:think|thinking|thought|reasoning)"
# Some chat templates open the tag in the prompt, so a reply may have the closing tag alone.
_REASONING = re.compile(rf"\A.*[<\[]/{_TAG}[>\]]|(?:<{_TAG}>|\[THINK\]).*", re.DOTALL | re.IGNORECASE)

# A token's start and end, in bytes of the answer, and its log-probability.
Token = tuple[int, int, float]


@dataclass(frozen=True)
class Reply:
    """A finished answer, with its tokens if the server gave their log-probabilities."""

    text: str
    tokens: Sequence[Token] = ()

    def probability(self, start: int, end: int) -> float | None:
        """The probability of the tokens that spell `text[start:end]`, or `None` if it is not known."""
        first_byte = len(_bytes_of(self.text[:start]))
        end_byte = len(_bytes_of(self.text[:end]))
        logprobs = [logprob for begins, ends, logprob in self.tokens if begins < end_byte and ends > first_byte]
        if not logprobs:
            return None
        return math.exp(min(sum(logprobs), 0))


def finished_reply(response: Any, host: str, max_tokens: int) -> Reply:
    """The answer in a response. Raises `NoAnswer` if it is cut off, refused or empty."""
    try:
        choice = response["choices"][0]
        content = choice["message"].get("content")
    except (AttributeError, LookupError, TypeError):
        raise NoAnswer(Cause.GARBLED, f"{host} sent something other than a chat's reply.", CHECK_ADDRESS) from None
    ending = str(choice.get("finish_reason") or "").lower()
    if ending in _CUT:
        problem = f"The model reached the limit of {max_tokens:,} tokens before it had answered."
        raise NoAnswer(Cause.CUT, problem, "Raise --max-tokens, or lower --reasoning-effort.")
    if refusal := choice["message"].get("refusal"):
        raise NoAnswer(Cause.DECLINED, f"The model refused ({quoted(str(refusal))}).")
    if ending not in _FINISHED:
        raise NoAnswer(Cause.DECLINED, f"The reply was not finished ({quoted(ending)}).")
    text = without_reasoning(content_text(content))
    if not text:
        raise NoAnswer(Cause.DECLINED, "The reply was empty, apart from any reasoning.")
    return Reply(text, _tokens_of(text, choice.get("logprobs")))


def counted_tokens(response: Any) -> int:
    """How many tokens the server charged for a response, or 0 if it does not say."""
    try:
        return int(response["usage"]["total_tokens"])
    except (LookupError, TypeError, ValueError):
        return 0


def content_text(content: object) -> str:
    """The text of a message's content. Of a list of parts, only those of the type `text` are the answer."""
    if isinstance(content, str):
        return content
    if not isinstance(content, list):
        return ""
    parts = [part for part in content if isinstance(part, dict) and part.get("type") in ("text", "output_text")]
    return "".join(str(part.get("text") or "") for part in parts)


def without_reasoning(text: str) -> str:
    """What follows a thought in tags. A thought that is never closed lasts to the end."""
    return _REASONING.sub("", text).strip()


def _tokens_of(text: str, logprobs: Any) -> list[Token]:
    """The tokens that spell the answer. There are none if the server gave none, or ones that spell something else."""
    try:
        entries = logprobs["content"]
        # A token may hold part of a character, which only its bytes show.
        pieces = [bytes(entry.get("bytes") or _bytes_of(entry["token"])) for entry in entries]
        values = [float(entry["logprob"]) for entry in entries]
    except (AttributeError, LookupError, TypeError, ValueError):
        return []
    # The reasoning may be among the tokens, and comes first.
    answer_start = b"".join(pieces).rfind(_bytes_of(text))
    if answer_start < 0:
        return []
    tokens = []
    start = -answer_start
    for piece, logprob in zip(pieces, values, strict=True):
        end = start + len(piece)
        if end > 0:
            tokens.append((start, end, logprob))
        start = end
    return tokens


def _bytes_of(text: str) -> bytes:
    return text.encode(errors="replace")

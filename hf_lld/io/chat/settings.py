"""What a request asks for, and what is given up for a server that does not take it."""

import logging
import re
from collections.abc import Sequence
from typing import Any

from hf_lld.errors import InputError
from hf_lld.io.chat.failures import NoAnswer

logger = logging.getLogger(__name__)

# The limit leaves a model room to reason, and stops one that never ends.
MAX_TOKENS = 1_024
# Each setting has the words by which errors name it. An error that names several is taken to mean the first.
_NAMED_BY = {
    "logprobs": r"log.?prob",
    "response_format": r"response.?format|schema|structured|grammar",
    "temperature": r"temperature",
    "max_tokens": r"max_tokens",
    "max_completion_tokens": r"max_completion_tokens",
    "reasoning_effort": r"reasoning.?effort|thinking",
}
# The user's own settings are never given up.
_ADVICE = {
    "max_completion_tokens": "The server takes no such limit on tokens. Change --max-tokens.",
    "reasoning_effort": "Change --reasoning-effort, or leave it out.",
}
_EXTRAS = ("logprobs", "response_format")


class RequestSettings:
    """The fields of a request, apart from its prompt. They ask for one of `classes`, and for its probability."""

    def __init__(self, llm: str, classes: Sequence[str], max_tokens: int, reasoning_effort: str | None) -> None:
        self._fields: dict[str, Any] = {
            "model": llm,
            "temperature": 0,
            "max_tokens": max_tokens,
            "logprobs": True,
            "response_format": _response_format(classes),
        }
        if reasoning_effort:
            self._fields["reasoning_effort"] = reasoning_effort

    def request(self, prompt: str) -> dict[str, Any]:
        return {**self._fields, "messages": [{"role": "user", "content": prompt}]}

    def give_up_named(self, failure: NoAnswer) -> bool:
        """Do without the setting that the server's error names, and return whether it named one."""
        for name, words in _NAMED_BY.items():
            if name in self._fields and re.search(words, failure.details, re.IGNORECASE):
                self._give_up(name, failure)
                return True
        return False

    def give_up_extra(self, failure: NoAnswer) -> bool:
        """Do without the next setting that not every server knows, and return whether one was left."""
        for name in _EXTRAS:
            if name in self._fields:
                self._give_up(name, failure)
                return True
        return False

    def _give_up(self, name: str, failure: NoAnswer) -> None:
        if name in _ADVICE:
            raise InputError(f"{failure.problem} {_ADVICE[name]}")
        value = self._fields.pop(name)
        if name == "max_tokens":
            self._fields["max_completion_tokens"] = value
        else:
            logger.info(f"The server refused the request, so it is sent without {name}.")


def _response_format(classes: Sequence[str]) -> dict[str, Any]:
    """A JSON schema that allows only `{"label": CLASS}`."""
    schema = {
        "type": "object",
        "properties": {"label": {"type": "string", "enum": list(classes)}},
        "required": ["label"],
        "additionalProperties": False,
    }
    return {"type": "json_schema", "json_schema": {"name": "classification", "strict": True, "schema": schema}}

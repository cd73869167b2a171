"""Where a server is, and which key it may be given."""

import os
import re
from urllib.parse import SplitResult, parse_qsl, urlsplit

from hf_lld.errors import InputError

DEFAULT_URL = "https://api.openai.com/v1"
ENDPOINT = "/chat/completions"
_OPENAI_HOST = re.compile(r"([a-z]+\.)?api\.openai\.com")
_HOST = re.compile(r"[\w.:-]+")
_DEFAULT_PORTS = {"http": 80, "https": 443}


class Address:
    """A server's address and its key. The arguments are those of [`label_texts`].

    Attributes:
        url: The address as it was given.
        host: Its host and port, for messages.
        base: The address without its query, to which the endpoint is added.
        query: The query's parameters, such as Azure's `api-version`.
        is_openais: Whether the `OPENAI_` variables are meant for it: it is OpenAI's, or `OPENAI_BASE_URL`.
        key: The key to send, or an empty string.
    """

    def __init__(self, base_url: str | None, api_key: str | None, api_key_env: str | None) -> None:
        # An empty address, as from a variable that is not set, must not turn into a hosted service.
        if base_url is None:
            base_url = os.environ.get("OPENAI_BASE_URL", DEFAULT_URL)
        parts = _parts_of(base_url)
        if parts is None:
            raise InputError("--base-url or OPENAI_BASE_URL must be an address such as http://localhost:8000/v1.")
        self.url = base_url.strip().rstrip("/")
        self.host = parts.netloc.rpartition("@")[2]
        self.base = parts._replace(query="", fragment="").geturl()
        self.query = dict(parse_qsl(parts.query))
        self.is_openais = _is_openai(parts) or _is_configured(parts)

        self._key_variable = api_key_env
        self.key = _given_key(api_key, api_key_env)
        if not self.key and self.is_openais:
            self._key_variable = "OPENAI_API_KEY"
            self.key = os.environ.get("OPENAI_API_KEY", "").strip()
        if not self.key and _is_openai(parts):
            raise InputError(f"{self.host} needs a key. Set OPENAI_API_KEY, or name another server with --base-url.")
        if not (self.key.isascii() and self.key.isprintable()):
            raise InputError(f"The key has a line break or a character outside ASCII. {self.key_advice}")

    @property
    def key_advice(self) -> str:
        """What to do if the server does not take the key."""
        if self._key_variable:
            return f"Set {self._key_variable} to a key for that server."
        if self.key:
            return "Pass a key for that server as api_key."
        return (
            "Put that server's key in a variable, and name it with --api-key-env. OPENAI_API_KEY is not sent to that "
            "server."
        )


def _given_key(api_key: str | None, api_key_env: str | None) -> str:
    """The key that the user named for this server, or an empty string."""
    if api_key_env is None:
        return (api_key or "").strip()
    if api_key:
        raise InputError("Got both api_key and api_key_env. Pass one of them.")
    key = os.environ.get(api_key_env, "").strip()
    if key:
        return key
    # What does not look like a variable's name may be the key itself, which must not be printed.
    if api_key_env.isidentifier() and api_key_env.isupper():
        raise InputError(f"--api-key-env names {api_key_env}, which is not set. Set it to the server's key.")
    raise InputError("--api-key-env names no variable that is set. Give it a name, such as MY_KEY, and not the key.")


def _parts_of(url: str) -> SplitResult | None:
    """The parts of a web address, without the endpoint that some providers show in it. `None` if it is no address."""
    try:
        parts = urlsplit(url.strip())
        port = parts.port
    except ValueError:
        return None
    if parts.scheme not in _DEFAULT_PORTS or port == 0 or not _HOST.fullmatch(parts.hostname or ""):
        return None
    if len(url.split()) > 1:
        return None
    return parts._replace(path=parts.path.rstrip("/").removesuffix(ENDPOINT))


def _is_openai(parts: SplitResult) -> bool:
    """Whether it is OpenAI's own address or one of its regions', over an encrypted connection."""
    return parts.scheme == "https" and parts.port in (None, 443) and bool(_OPENAI_HOST.fullmatch(parts.hostname or ""))


def _is_configured(parts: SplitResult) -> bool:
    """Whether it is `OPENAI_BASE_URL`. The path counts, because a gateway leads to a provider on each of its paths."""
    configured = _parts_of(os.environ.get("OPENAI_BASE_URL", ""))
    return configured is not None and _place(configured) == _place(parts)


def _place(parts: SplitResult) -> tuple[object, ...]:
    return parts.scheme, parts.hostname, parts.port or _DEFAULT_PORTS[parts.scheme], parts.path

"""Sending one request with the `openai` client, which also retries and backs off."""

import json
import re
import threading
from typing import Any

from hf_lld.errors import InputError
from hf_lld.io.chat.address import ENDPOINT, Address
from hf_lld.io.chat.failures import CHECK_ADDRESS, Cause, NoAnswer, is_out_of_quota, server_failure


class Connection:
    """A client for one server, which any number of threads may share.

    Args:
        address: The server and its key.
        timeout: The seconds to wait for each reply.
        stopped: Once this is set, no request is tried again.
    """

    def __init__(self, address: Address, timeout: float, stopped: threading.Event) -> None:
        try:
            import openai
        except ImportError:
            raise InputError("Asking a language model needs the openai client. Run `pip install openai`.") from None
        self._address = address
        self._stopped = stopped
        hooks = {"request": [self._withhold_environment], "response": [self._prevent_useless_retry]}
        # A redirect would take the texts to a host that the user was not told of.
        transport = openai.DefaultHttpxClient(follow_redirects=False, event_hooks=hooks)
        self._client = openai.OpenAI(
            base_url=address.base,
            # The client insists on a key, and would take the environment's.
            api_key=address.key or "none",
            default_headers=_key_headers(address),
            default_query=address.query,
            timeout=timeout,
            http_client=transport,
        )

    def post(self, request: dict[str, Any], retries: int) -> object:
        """The body of the server's response, as JSON where it is that. Raises `NoAnswer` for an error."""
        import openai

        host = self._address.host
        try:
            body = self._client.post(ENDPOINT, body=request, cast_to=object, options={"max_retries": retries})
        except openai.APITimeoutError:
            advice = "Raise --timeout, or lower --concurrency."
            raise NoAnswer(Cause.BUSY, f"A request to {host} timed out.", advice) from None
        except openai.APIConnectionError:
            raise NoAnswer(Cause.UNREACHABLE, f"A request to {host} got no reply.", CHECK_ADDRESS) from None
        except openai.APIStatusError as error:
            raise self._failure(error.status_code, error.body) from None
        except json.JSONDecodeError:
            return None
        # Some gateways report an error under the status 200.
        if isinstance(body, dict) and body.get("error"):
            raise self._failure(_status_in(body["error"]), body["error"])
        return body

    def close(self) -> None:
        self._client.close()

    def _failure(self, status: int, body: object) -> NoAnswer:
        if self._address.key:
            body = _without_secret(body, self._address.key)
        return server_failure(self._address.host, status, body, self._address.key_advice)

    def _withhold_environment(self, request: Any) -> None:
        """Write the headers anew for a server that the `OPENAI_` variables are not meant for.

        The client turns those variables into headers, and its releases add more of them. So we list what may be sent.
        """
        if self._address.is_openais:
            return
        names = ["Content-Length", *_key_headers(self._address)]
        kept = {name: request.headers[name] for name in names}
        request.headers.clear()
        request.headers.update(kept)
        request.headers["Host"] = request.url.netloc.decode()
        request.headers["Accept"] = "application/json"
        request.headers["Content-Type"] = "application/json"
        request.headers["User-Agent"] = "hf_lld"

    def _prevent_useless_retry(self, response: Any) -> None:
        """The client takes an exhausted quota for a rate limit, but obeys the header that is set here."""
        if not response.is_error:
            return
        response.read()
        if self._stopped.is_set() or is_out_of_quota(response.status_code, response.text):
            response.headers["x-should-retry"] = "false"


def _key_headers(address: Address) -> dict[str, str]:
    """The headers that carry the key. They outrank any that the client takes from the environment."""
    if address.is_openais and not address.key:
        return {}
    headers = {"Authorization": f"Bearer {address.key or 'none'}"}
    # Azure's versioned addresses want the key under a name of their own.
    if address.key and "api-version" in address.query:
        headers["api-key"] = address.key
    return headers


def _status_in(error: object) -> int:
    """The HTTP status that an error gives as its code, or else 200."""
    if isinstance(error, dict) and isinstance(error.get("code"), int):
        return error["code"]
    return 200


def _without_secret(body: object, secret: str) -> object:
    """An error may repeat the key, which must reach no log."""
    if isinstance(body, dict):
        return {key: _without_secret(value, secret) for key, value in body.items()}
    if isinstance(body, list):
        return [_without_secret(value, secret) for value in body]
    if isinstance(body, str):
        # A local server's key may be as short as "x", and must not be blanked out of other words.
        return re.sub(rf"(?<!\w){re.escape(secret)}(?!\w)", "***", body)
    return body

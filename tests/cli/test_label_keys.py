"""Which server gets which key. Requests for any address but the test's own server never leave the process."""

import importlib
import json
from pathlib import Path

import openai
import pytest

from hf_lld import InputError
from tests.cli.asking import RIGHT, TEXTS, ask, command
from tests.cli.asking import server as server
from tests.cli.chat_server import chat_server, completion, error
from tests.cli.commands import write_csv

ENVIRONMENT = {
    "OPENAI_API_KEY": "secret-key",
    "OPENAI_ADMIN_KEY": "secret-admin",
    "OPENAI_ORG_ID": "secret-organisation",
    "OPENAI_PROJECT_ID": "secret-project",
    "OPENAI_CUSTOM_HEADERS": "X-Team: secret-team\nauthorization: secret-login\nUser-Agent: secret-agent",
    "HF_TOKEN": "secret-hub",
}


@pytest.fixture
def secrets(server, monkeypatch):
    for name, value in ENVIRONMENT.items():
        monkeypatch.setenv(name, value)


@pytest.fixture
def sent(server, monkeypatch):
    """The requests that the client would have sent. A stand-in for its transport answers them in this process."""
    requests = []
    # Releases of the client are built on different HTTP libraries.
    library = importlib.import_module(openai.DefaultHttpxClient.__base__.__module__.partition(".")[0])
    real_client = openai.DefaultHttpxClient

    def answer(request):
        requests.append(request)
        return library.Response(200, json=completion("good")[1])

    def client(**settings):
        return real_client(**settings, transport=library.MockTransport(answer), trust_env=False)

    monkeypatch.setattr(openai, "DefaultHttpxClient", client)
    monkeypatch.delenv("OPENAI_BASE_URL")
    return requests


@pytest.mark.parametrize("is_configured", [False, True])
def test_another_server_gets_nothing_from_the_environment(server, secrets, monkeypatch, is_configured):
    if not is_configured:
        monkeypatch.delenv("OPENAI_BASE_URL")
    with chat_server() as other:
        # Requests that are tried again count too.
        other.reply = lambda text, _: error(503) if len(other.requests) < 3 else text.split()[0]
        assert ask(base_url=other.url) == RIGHT
    assert "secret" not in str(other.requests) and not server.requests


def test_another_server_gets_the_key_that_is_named_for_it(server, secrets, monkeypatch, tmp_path):
    monkeypatch.delenv("OPENAI_BASE_URL")
    monkeypatch.setenv("OWN_KEY", "own-first\n")
    write_csv(Path("in.csv"), ["text"], zip(TEXTS[:1]))
    assert command("--classes", "good", "bad", "--base-url", server.url, "--api-key-env", "OWN_KEY") == 0
    ask(TEXTS[1:2], base_url=server.url, api_key="own-second")
    first, second = (request["headers"] for request in server.requests)
    assert "Bearer own-first" in first and "Bearer own-second" in second and "secret" not in first + second
    stored = [path.read_text() + str(path) for path in tmp_path.rglob("*.jsonl")]
    assert len(stored) == 2 and "own-" not in str(stored)


@pytest.mark.parametrize(
    ("configured", "base_url", "expected"),
    [
        (None, None, "https://api.openai.com/v1"),
        (None, "https://eu.api.openai.com/v1/", "https://eu.api.openai.com/v1"),
        ("https://gateway.test/openai", None, "https://gateway.test/openai"),
        ("https://gateway.test/openai/", "https://GATEWAY.test:443/openai", "https://gateway.test/openai"),
    ],
)
def test_openai_and_the_configured_server_get_the_key_and_ids(
    sent, secrets, monkeypatch, configured, base_url, expected
):
    if configured:
        monkeypatch.setenv("OPENAI_BASE_URL", configured)
    ask(TEXTS[:1], base_url=base_url)
    [request] = sent
    assert request.url == f"{expected}/chat/completions"
    assert request.headers["Authorization"] == "Bearer secret-key"
    assert request.headers["OpenAI-Organization"] == "secret-organisation"
    assert request.headers["OpenAI-Project"] == "secret-project"


@pytest.mark.parametrize(
    "base_url",
    [
        "http://api.openai.com/v1",
        "https://api.openai.com.other.test/v1",
        "https://api.openai.com@other.test/v1",
        "https://other.test/api.openai.com/v1",
        "https://gateway.test/other",
        "https://gateway.test:8443/openai",
        "http://gateway.test/openai",
    ],
)
def test_an_address_that_only_looks_like_those_gets_nothing(sent, secrets, monkeypatch, base_url):
    monkeypatch.setenv("OPENAI_BASE_URL", "https://gateway.test/openai")
    ask(TEXTS[:1], base_url=base_url)
    [request] = sent
    assert "secret" not in json.dumps(dict(request.headers))


@pytest.mark.parametrize("ending", ["", "/", "/chat/completions"])
def test_an_address_of_azure_keeps_its_query(server, ending):
    assert ask(TEXTS[:1], base_url=f"{server.url}/deployments/m{ending}?api-version=2024-10-21", api_key="own")
    [request] = server.requests
    assert request["path"] == "/v1/deployments/m/chat/completions?api-version=2024-10-21"
    assert "api-key: own" in request["headers"]


def test_a_server_that_wants_a_key_is_told_of_the_flag(server, secrets, monkeypatch):
    monkeypatch.delenv("OPENAI_BASE_URL")
    server.reply = lambda *_: error(401)
    with pytest.raises(InputError, match="--api-key-env"):
        ask(base_url=server.url)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({}, r"api\.openai\.com needs a key"),
        ({"base_url": "", "api_key": "k"}, "must be an address"),
        ({"base_url": "localhost:8000"}, "must be an address"),
        ({"base_url": "http://localhost:port/v1"}, "must be an address"),
        ({"api_key_env": "NO_SUCH_KEY"}, "names NO_SUCH_KEY, which is not set"),
        ({"api_key_env": "sk-secret"}, "and not the key"),
        ({"api_key_env": "NO_SUCH_KEY", "api_key": "secret"}, "Pass one of them"),
        ({"api_key": "secret…"}, "outside ASCII"),
    ],
)
def test_a_bad_address_or_key_is_refused_without_showing_the_key(sent, settings, message):
    with pytest.raises(InputError, match=message) as refusal:
        ask(**settings)
    assert "secret" not in str(refusal.value) and not sent

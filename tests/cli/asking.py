"""What the tests of `label` share. Every request goes to a server that the test runs on the loopback address."""

import os
from collections import Counter

import pytest

from hf_lld import label_texts
from tests.cli.chat_server import chat_server
from tests.cli.commands import run

CLASSES = ["good", "bad"]
TEXTS = [f"{CLASSES[row % 2]} film {row}" for row in range(12)]
RIGHT = CLASSES * 6


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HF_LLD_CACHE", str(tmp_path / "cache"))
    for name in [name for name in os.environ if name.startswith("OPENAI_")]:
        monkeypatch.delenv(name)
    with chat_server() as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        yield server


def ask(texts=TEXTS, **settings):
    return label_texts(texts, **{"llm": "m", "classes": CLASSES, **settings})


def command(*flags, output="out.csv"):
    return run("label", "in.csv", "--llm", "m", "--output", output, *flags)


def asked(server):
    """How often each text was sent."""
    return Counter(request["text"] for request in server.requests if request["text"])

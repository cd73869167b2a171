import threading
from contextlib import ExitStack, contextmanager

import pytest

from benchmarks.support.live import Client
from hf_lld.server.folder import claimed
from hf_lld.server.messages import Settings
from hf_lld.server.serving import build_server, listening_socket, subject_for
from hf_lld.server.session import Session
from tests.audit.page.conftest import browser  # noqa: F401
from tests.cli.commands import write_csv
from tests.plain_mistakes import NOISY, TEXTS


class InThisProcess:
    """Stands in for the worker's process, which takes seconds to start. A refit waits while `may_refit` is clear."""

    def __init__(self, settings):
        self.subject = subject_for(settings, lambda: None)
        self.may_refit = threading.Event()
        self.may_refit.set()

    def call(self, method, *arguments):
        if method == "refit":
            self.may_refit.wait()
        return getattr(self.subject, method)(*arguments)


@pytest.fixture
def data(tmp_path):
    write_csv(tmp_path / "data.csv", ["text", "label"], zip(TEXTS, NOISY, strict=True))
    return tmp_path / "data.csv"


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "review"


@pytest.fixture
def serving(data, folder):
    """A context manager that serves a review of `data` from a thread, and gives a client of it."""

    @contextmanager
    def serve(port=0, **options):
        with claimed(folder), listening_socket(port) as listener:
            worker = InThisProcess(Settings(str(data), folder, encoder=None, **options))
            worker.call("read")
            server, address = build_server(Session(folder, worker), listener)
            thread = threading.Thread(target=server.run, args=[[listener]])
            thread.start()
            client = Client(address)
            client.worker = worker
            try:
                yield client
            finally:
                worker.may_refit.set()
                server.should_exit = True
                thread.join()

    return serve


@pytest.fixture
def client(serving):
    with serving() as client:
        yield client


@pytest.fixture
def visit(browser):  # noqa: F811
    """A function that opens a server's page in a new tab. A script error, or a request elsewhere, fails the test."""
    problems = []
    origins = []

    def check_request(request):
        if not request.url.startswith(tuple(origins)):
            problems.append(request.url)

    with ExitStack() as stack:
        context = stack.enter_context(browser.new_context(viewport={"width": 1280, "height": 900}))
        context.on("weberror", lambda error: problems.append(error.error))
        context.on("request", check_request)

        def open_page(client):
            origins.append(f"http://127.0.0.1:{client.port}/")
            page = context.new_page()
            page.goto(client.address)
            page.locator("#saved-count").filter(has_text="saved").wait_for()
            return page

        yield open_page
    assert problems == []

"""Running a review from its start to Ctrl-C."""

import asyncio
import gc
import os
import secrets
import socket
import sys
import threading
import webbrowser
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

from hf_lld.errors import InputError
from hf_lld.server.folder import REVIEWED_FILE, claimed
from hf_lld.server.guard import LOOPBACK
from hf_lld.server.messages import Settings
from hf_lld.server.worker import Worker
from hf_lld.wording import counted

if TYPE_CHECKING:
    import uvicorn

    from hf_lld.server.session import Session
    from hf_lld.server.subjects import Subject

_HIGHEST_PORT = 65_535
# This is the status with which `audit --fail-above` says so.
_CANNOT_TELL = 4
# After Ctrl-C, a table that is being written gets this long.
_SECONDS_TO_FINISH = 2


def review(settings: Settings, port: int, opens_browser: bool, prepare_process: Callable[[], None]) -> int:
    """Serve a review until the user interrupts it, and return the exit status.

    Args:
        settings: What to review.
        port: The port to listen on, or 0 for any that is free.
        opens_browser: Whether to open the page.
        prepare_process: It runs first in the worker's process, as to set up its notices.
    """
    with (
        claimed(settings.folder),
        listening_socket(port) as listener,
        Worker(subject_for, settings, prepare_process) as worker,
    ):
        # This slow import runs while the worker does its own.
        from hf_lld.server.session import Session

        worker.call("read")
        session = Session(settings.folder, worker)
        worker.give_way()
        server, address = build_server(session, listener)
        _announce(session, address)
        if opens_browser:
            _open_browser(address)
        # The rows stay for good, and a collection that walked them all would hold up a decision.
        gc.freeze()
        with suppress(KeyboardInterrupt):
            asyncio.run(_serve(server, listener, worker))
    _sum_up(session)
    # Only a result that has every review may pass the gate.
    is_unsure = settings.fail_above is not None and not session.is_up_to_date
    return _CANNOT_TELL if is_unsure else session.refit.status


def subject_for(settings: Settings, prepare_process: Callable[[], None]) -> "Subject":
    """Make what the worker's process holds."""
    prepare_process()
    from hf_lld.server.subjects import AuditUnderReview, ComparisonUnderReview

    return ComparisonUnderReview(settings) if settings.prediction_column else AuditUnderReview(settings)


def listening_socket(port: int) -> socket.socket:
    """Take a port of the loopback address, so that one that is in use is refused before the slow work."""
    if not 0 <= port <= _HIGHEST_PORT:
        raise InputError(f"--port must be from 1 to {_HIGHEST_PORT}; got {port}. Leave it out for any free port.")
    try:
        listener = socket.create_server((LOOPBACK, port))
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno else error
        raise InputError(f"Cannot use port {port}: {reason}. Choose another --port, or leave it out.") from None
    # Connections inherit this. Without it, the body of each answer would wait 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def build_server(session: "Session", listener: socket.socket) -> tuple["uvicorn.Server", str]:
    """Return a server for the socket, and the address of its page, with a new token."""
    import uvicorn

    from hf_lld.server.app import build_app

    port = listener.getsockname()[1]
    token = secrets.token_urlsafe(32)
    config = uvicorn.Config(
        build_app(session, port, token),
        log_config=None,
        log_level="error",
        # Such a log would hold the token.
        access_log=False,
        lifespan="on",
        ws="none",
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=_SECONDS_TO_FINISH,
    )
    return uvicorn.Server(config), f"http://{LOOPBACK}:{port}/?token={token}"


async def _serve(server: "uvicorn.Server", listener: socket.socket, worker: Worker) -> None:
    try:
        await server.serve([listener])
    finally:
        # The event loop would otherwise wait for the thread of a refit that nobody will see.
        worker.stop()


def _announce(session: "Session", address: str) -> None:
    print(session.refit.lines[0])
    if session.decisions.reviews:
        print(f"Resuming with {counted(len(session.decisions.reviews), 'review')}.")
    print(f"Review at {address}")
    print("Each decision is saved at once. Press Ctrl-C to stop, and run the same command to resume.", flush=True)


def _open_browser(address: str) -> None:
    # Without a desktop, Python would start a text browser in this terminal, which cannot run the page.
    has_desktop = any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER", "WSL_DISTRO_NAME")))
    if sys.platform != "linux" or has_desktop:
        # Some browsers return only when they are closed.
        threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()


def _sum_up(session: "Session") -> None:
    reviews = session.decisions.reviews
    if not reviews:
        print("\nStopped, with no reviews.")
        return
    print(f"\nStopped. {session.folder / REVIEWED_FILE} has {counted(len(reviews), 'review')}.")
    print(*session.refit.lines, sep="\n")
    if not session.is_up_to_date:
        print("These figures do not include your last decisions.")
    print(f"Next: {session.next_command()}")

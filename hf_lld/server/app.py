"""The server's routes. None takes a path or a file's name, and none serves a file."""

import asyncio
import json
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, Response
from starlette.routing import Route

from hf_lld.audit.output.page_data.encoding import compact_json
from hf_lld.errors import InputError
from hf_lld.server.guard import Guard
from hf_lld.server.session import Session, problem_in_words

logger = logging.getLogger(__name__)

_BAD_REQUEST = 400
_CONFLICT = 409
_SERVER_ERROR = 500


def build_app(session: Session, port: int, token: str) -> Starlette:
    """Return the application, which refits for as long as it runs."""

    @asynccontextmanager
    async def lifespan(_: Starlette) -> AsyncIterator[None]:
        refits = asyncio.create_task(session.keep_refitting())
        yield
        refits.cancel()

    app = Starlette(
        routes=[
            Route("/", _page),
            Route("/state", _state),
            Route("/findings", _findings),
            Route("/decide", _decide, methods=["POST"]),
            Route("/undo", _undo, methods=["POST"]),
            Route("/cleaned", _write_cleaned, methods=["POST"]),
        ],
        middleware=[Middleware(Guard, port=port, token=token, script_hash=session.opening.script_hash)],
        exception_handlers=dict.fromkeys([InputError, OSError, MemoryError, RuntimeError], _failure),
        lifespan=lifespan,
    )
    app.state.session = session
    return app


async def _page(request: Request) -> Response:
    return HTMLResponse(_session(request).opening.page)


async def _state(request: Request) -> Response:
    since = request.query_params.get("since", "")
    revision = int(since) if since.isdecimal() and len(since) < 19 else -1
    return Response(compact_json(_session(request).state(revision)), media_type="application/json")


async def _findings(request: Request) -> Response:
    return Response(_session(request).findings(), media_type="application/x-ndjson")


async def _decide(request: Request) -> Response:
    body = await _body(request)
    label = body.get("label")
    junk = body.get("junk", False)
    is_label = isinstance(label, str) and label.strip() != "" and junk is False
    if not is_label and not (label is None and isinstance(junk, bool)):
        raise HTTPException(_BAD_REQUEST, "A decision has a label, or is junk, or has neither and is a skip.")
    _session(request).decide(_rows(body, request), label, junk)
    return await _state(request)


async def _undo(request: Request) -> Response:
    body = await _body(request)
    rows = _rows(body, request)
    times = body.get("times")
    if not isinstance(times, list) or len(times) != len(rows):
        raise HTTPException(_BAD_REQUEST, "An undo has a time for each row.")
    _session(request).undo(dict(zip(rows, times, strict=True)))
    return await _state(request)


async def _write_cleaned(request: Request) -> Response:
    body = await _body(request)
    await _session(request).write_cleaned(fill=body.get("fill") is True)
    return await _state(request)


async def _failure(_: Request, error: Exception) -> Response:
    """Answer with a sentence that the page shows as it is."""
    if isinstance(error, RuntimeError):
        logger.error("A request failed.", exc_info=error)
    return PlainTextResponse(problem_in_words(error), _CONFLICT if isinstance(error, InputError) else _SERVER_ERROR)


def _session(request: Request) -> Session:
    return request.app.state.session


async def _body(request: Request) -> dict[str, Any]:
    try:
        body = json.loads(await request.body())
    except ValueError:
        body = None
    if not isinstance(body, dict):
        raise HTTPException(_BAD_REQUEST, "The request must be a JSON object.")
    return body


def _rows(body: dict[str, Any], request: Request) -> list[int]:
    rows = body.get("rows")
    row_count = len(_session(request).opening.data)
    if not (isinstance(rows, list) and rows and all(type(row) is int and 0 <= row < row_count for row in rows)):
        raise HTTPException(_BAD_REQUEST, f"The rows must be a list of numbers from 0 to {row_count - 1}.")
    return rows

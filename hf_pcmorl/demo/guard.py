"""Which requests reach the demo at all."""

import json
import re
from base64 import b64decode
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from secrets import compare_digest
from typing import Any

from fastapi import HTTPException, Request, Response
from fastapi.responses import JSONResponse

from .address import is_loopback
from .answers import MAX_PICTURE_MEGABYTES

ENDPOINT = "/api/generate"

# All that the page uses. gradio has many more routes: they store uploads, serve files and fetch URLs.
_ROUTES = {
    "GET": re.compile(r"/(config|theme\.css|favicon\.ico|(assets|static)(/[\w-][\w.-]*)+)?"),
    "POST": re.compile(rf"{ENDPOINT}|/gradio_api/run/predict"),
}
_MOST_BYTES = MAX_PICTURE_MEGABYTES * 1_400_000  # in base64, with room for the other fields
_HEADERS = {
    # Nothing comes from another host, and no other page may frame this one.
    "Content-Security-Policy": "default-src 'self' data: blob: 'unsafe-inline' 'unsafe-eval'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


@dataclass
class Guard:
    """A middleware. With no password, it is for a server on loopback."""

    password: str | None

    async def __call__(self, request: Request, proceed: Callable[[Request], Awaitable[Response]]) -> Response:
        try:
            self._check_visitor(request)
            if request.method not in _ROUTES or not _ROUTES[request.method].fullmatch(request.scope["path"]):
                raise HTTPException(404, f"the demo has its page at / and takes POST requests at {ENDPOINT}")
            if request.method == "POST":
                await _check_body(request)
        except HTTPException as refusal:
            return JSONResponse({"error": refusal.detail}, refusal.status_code, refusal.headers)
        response = await proceed(request)
        response.headers.update(_HEADERS)
        return response

    def _check_visitor(self, request: Request) -> None:
        host, origin = request.headers.get("host", ""), request.headers.get("origin")
        if origin is not None and origin.partition("://")[2] != host:
            raise HTTPException(403, "a page of another origin may not use the demo")
        if self.password is None:
            # Another site can point its own name at this machine, and then counts as the same origin.
            if not is_loopback(re.sub(r":\d+$", "", host)):
                raise HTTPException(403, "without a password, the demo answers only to localhost")
        elif not compare_digest(_given_password(request), self.password.encode(errors="surrogateescape")):
            challenge = {"WWW-Authenticate": 'Basic realm="pcmorl demo", charset="UTF-8"'}
            raise HTTPException(401, "the demo needs its password, with any user name", challenge)


def _given_password(request: Request) -> bytes:
    scheme, _, credentials = request.headers.get("authorization", "").partition(" ")
    with suppress(ValueError):
        if scheme.lower() == "basic":
            return b64decode(credentials).partition(b":")[2]
    return b""


async def _check_body(request: Request) -> None:
    if request.headers.get("content-type", "").partition(";")[0].strip().lower() != "application/json":
        raise HTTPException(415, "send JSON, with the header Content-Type: application/json")
    if "content-length" not in request.headers or "transfer-encoding" in request.headers:
        raise HTTPException(411, "the request needs a Content-Length")
    if int(request.headers["content-length"]) > _MOST_BYTES:
        raise HTTPException(413, f"the request is too large: a picture may have {MAX_PICTURE_MEGABYTES} MB")
    try:
        json.loads(await request.body(), object_hook=_refuse_file)
    except (ValueError, RecursionError) as error:
        raise HTTPException(400, f"the request is not JSON: {error}") from None


def _refuse_file(fields: dict[str, Any]) -> None:
    """gradio opens or downloads an object with a path, whichever input it is given for."""
    if "path" in fields:
        raise HTTPException(400, "the demo opens no path or URL")

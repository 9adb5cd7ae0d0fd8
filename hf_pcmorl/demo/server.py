"""The page and the JSON endpoint, behind the guard."""

import json
from typing import Any

import gradio as gr
import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.concurrency import run_in_threadpool

from ..errors import InputError
from .answers import Models, Question
from .guard import ENDPOINT, Guard
from .page import STYLE, THEME, page


def demo_server(models: Models, password: str | None) -> uvicorn.Server:
    unobserved: Any = {"telemetry": {"auto_configure": False}}  # or OpenTelemetry's variables would start an exporter
    app = FastAPI(openapi_url=None, **unobserved)
    app.middleware("http")(Guard(password))

    @app.post(ENDPOINT)
    async def generate(request: Request) -> Response:
        try:
            answer = await run_in_threadpool(models.answer, Question.checked(await request.json()))
        except InputError as error:
            return _json({"error": str(error)}, 400)
        return _json(answer._asdict(), 200)

    # Each is named, since gradio would otherwise let the environment turn it on.
    off: Any = dict.fromkeys(["ssr_mode", "mcp_server", "pwa", "run_history", "enable_monitoring", "show_error"], False)
    gr.mount_gradio_app(app, page(models), "/", app_kwargs=unobserved, footer_links=[], theme=THEME, css=STYLE, **off)
    return uvicorn.Server(uvicorn.Config(app, log_level="warning", ws="none"))


def _json(content: dict[str, Any], status: int) -> Response:
    """In ASCII, as an error may quote half a surrogate pair, which UTF-8 cannot hold."""
    return Response(json.dumps(content), status, media_type="application/json")

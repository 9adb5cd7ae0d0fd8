"""`pcmorl demo`."""

from contextlib import suppress
from importlib.util import find_spec
from typing import Annotated

from typer import Option

from ..collecting import paused_collection
from ..defaults import BUNDLED
from ..demo.address import PASSWORD_VARIABLE, listen, password_for, url_of
from ..errors import InputError
from . import options


def demo(
    model: Annotated[list[str] | None, Option(help="A folder or Hub id. May be repeated. Default: bundled.")] = None,
    host: Annotated[str, Option(help=f"Any but loopback needs a password in {PASSWORD_VARIABLE}.")] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any free port.")] = 7860,
    device: options.Device = None,
) -> None:
    """Try models on a page in your browser."""
    password = password_for(host)
    if find_spec("gradio") is None:
        raise InputError("the demo needs gradio: run pip install '.[demo]' in a clone of hf-pcmorl")
    with listen(host, port) as listener:  # first, as a port in use should not cost the wait for the models
        with paused_collection():
            from ..demo.answers import Models
            from ..demo.server import demo_server
            from ..pipelines import pipeline

        models = Models({name: pipeline(name, device) for name in dict.fromkeys(model or [BUNDLED])})
        models.warm_up()
        server = demo_server(models, password)
        print(f"The demo is at {url_of(listener)} until you press Ctrl-C.", flush=True)
        with suppress(KeyboardInterrupt):
            server.run([listener])

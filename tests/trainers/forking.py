"""Processes that are forked from one server, which has paid for the imports."""

import faulthandler
import multiprocessing
import os
import socket
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

CONTEXT = multiprocessing.get_context("forkserver")
_HUNG_AFTER = 240


class Ended(NamedTuple):
    status: int
    printed: str


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def forked(function, *arguments, count=1, **environment):
    """Call a function in `count` processes, with the variables that a launcher gives them. One `Ended` for each."""
    shared = {"WORLD_SIZE": count, "LOCAL_WORLD_SIZE": count, "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": free_port()}
    with TemporaryDirectory() as folder:
        logs, processes = [Path(folder, str(rank)) for rank in range(count)], []
        for rank, log in enumerate(logs):
            own = (shared | {"RANK": rank, "LOCAL_RANK": rank} if count > 1 else {}) | environment
            processes.append(CONTEXT.Process(target=_run, args=(function, arguments, own, log)))
            processes[-1].start()
        for process in processes:
            process.join()
        return [Ended(process.exitcode, log.read_text()) for process, log in zip(processes, logs, strict=True)]


def succeed(function, *arguments, **options):
    """What each process printed."""
    ended = forked(function, *arguments, **options)
    assert not any(status for status, _ in ended), "\n".join(printed for _, printed in ended)
    return [printed for _, printed in ended]


def before_call(owner, name, call, action, patch=setattr):
    """Run `action` at the start of a function's `call`th call."""
    real, calls = getattr(owner, name), []

    def counted(*arguments):
        calls.append(None)
        if len(calls) == call:
            action()
        return real(*arguments)

    patch(owner, name, counted)


def _run(function, arguments, environment, log):
    os.environ.update({name: str(value) for name, value in environment.items()})
    with log.open("w") as file:
        for stream in (sys.stdout, sys.stderr):
            os.dup2(file.fileno(), stream.fileno())
            stream.reconfigure(line_buffering=True)
    faulthandler.dump_traceback_later(_HUNG_AFTER, exit=True)
    function(*arguments)

"""Ctrl-C and SIGTERM, held back until the weights are those of a finished step."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from accelerate import Accelerator


class Stopped(KeyboardInterrupt):
    """No `except Exception`, around a user's reward or in a library, swallows it."""

    def __init__(self, number: int) -> None:
        super().__init__(signal.Signals(number).name)
        self.number = number


class StopSignals:
    def __init__(self, accelerator: Accelerator) -> None:
        self._accelerator = accelerator
        self._received = 0
        self._raises_at_once = False

    @contextmanager
    def held_back(self) -> Iterator[None]:
        is_allowed = threading.current_thread() is threading.main_thread()
        before = {number: signal.signal(number, self._note) for number in (signal.SIGINT, signal.SIGTERM) if is_allowed}
        try:
            yield
            self.check()
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)

    def check(self) -> None:
        """Stop every process here if any has had a signal."""
        own = torch.tensor(self._received, device=self._accelerator.device)
        if number := int(self._accelerator.reduce(own, "max")):
            raise Stopped(number)

    @contextmanager
    def interruptible(self) -> Iterator[None]:
        """For work that changes no weights. It is dropped at once, as `accelerate launch` waits only five seconds.

        Several processes finish it instead: one that left would leave the others waiting for it.
        """
        self.check()
        self._raises_at_once = self._accelerator.num_processes == 1
        try:
            yield
        finally:
            self._raises_at_once = False

    def _note(self, number: int, _: object) -> None:
        self._received = self._received or number
        if self._raises_at_once:
            self._raises_at_once = False  # a launcher follows Ctrl-C with SIGTERM, which must not cut the save short
            raise Stopped(number)

"""Sharing work among the processes of one launch. A process that is alone does it all, and needs no Accelerate."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, TypeVar

import torch

from .errors import InputError

Item = TypeVar("Item")
Result = TypeVar("Result")

# NCCL's own ten minutes would not cover a large upload, or one process's share of a data set's pictures.
WAIT_SECONDS = 7200


@dataclass(frozen=True)
class Processes:
    """This process among the others. All must call the same methods in the same order."""

    rank: int = 0
    count: int = 1
    device: torch.device | None = None  # the launcher's choice for this process
    local_rank: int = 0  # on this machine
    local_count: int = 1

    @property
    def is_main(self) -> bool:
        return self.rank == 0

    def gather(self, value: Item) -> list[Item]:
        """Every process's value, by rank."""
        if self.count == 1:
            return [value]
        from accelerate.utils import gather_object

        return gather_object([value])

    @contextmanager
    def together(self) -> Iterator[None]:
        """Wait for the others at the block's end. Bad input on one process stops them all, with its message."""
        if self.count == 1:
            yield
            return
        own = None
        try:
            yield
        except (InputError, OSError) as error:
            own = (type(error) if isinstance(error, InputError) else InputError), str(error)
        faults = self.gather(own)
        for rank, fault in enumerate(faults):
            if fault is not None:
                kind, message = fault
                raise kind(message if faults.count(fault) == self.count else f"{message} (in process {rank})")

    def on_main(self, work: Callable[[], Result]) -> Result:
        """What `work` gives in the main process, which alone runs it."""
        result: Any = None
        with self.together():
            if self.is_main:
                result = work()
        return self.gather(result)[0]

    def main_first(self, work: Callable[[], Result]) -> Result:
        """For work that fills a cache, which the others then find."""
        for has_turn in (self.is_main, not self.is_main):
            with self.together():
                if has_turn:
                    result = work()
        return result

    def split(self, work: Callable[[Sequence[Item]], Sequence[Result]], items: Sequence[Item]) -> list[Result]:
        """The result of each item, in order. Every process works on its own share, and none is padded."""
        with self.together():
            share = items[self.rank :: self.count]
            own = list(work(share)) if share else []
        parts = self.gather(own)
        return [parts[at % self.count][at // self.count] for at in range(len(items))]

    def part(self) -> None:
        """Close the connections, after the last work that is shared."""
        if self.count > 1:
            torch.distributed.destroy_process_group()


ALONE = Processes()


def is_one_of_several() -> bool:
    return int(os.environ.get("WORLD_SIZE", 1)) > 1


def join_processes(on_cpu: bool = False, wait_seconds: int = WAIT_SECONDS) -> Processes:
    """Connect to the other processes that a launcher started, if there are any. A later call gives the same."""
    if not is_one_of_several():
        return ALONE
    from accelerate import PartialState
    from accelerate.utils import parse_flag_from_env

    # Without GPUs, Accelerate connects processes only if it is told to use the CPU; else each acts as the main one.
    found = torch.accelerator.current_accelerator(check_available=True)
    on_cpu = on_cpu or parse_flag_from_env("ACCELERATE_USE_CPU") or found is None or found.type == "mps"
    state = PartialState(cpu=on_cpu, timeout=timedelta(seconds=wait_seconds))
    local_count = int(os.environ.get("LOCAL_WORLD_SIZE", 1))
    return Processes(state.process_index, state.num_processes, state.device, state.local_process_index, local_count)

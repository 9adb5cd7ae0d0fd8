"""Device, precision, threads and trackers."""

import ctypes
import os
import platform

import torch
from accelerate import Accelerator, DistributedDataParallelKwargs
from accelerate.tracking import get_available_trackers

from ..errors import require_choice
from ..processes import join_processes
from .arguments import TrainingArguments


def start_accelerator(arguments: TrainingArguments) -> Accelerator:
    trackers = [name for name in arguments.report_to if name != "none"]
    for name in trackers:
        require_choice("report_to (an installed tracker)", name, ["none", *map(str, get_available_trackers())])
    device = join_processes(wait_seconds=arguments.ddp_timeout).device
    # Without this search, DDP lays its buckets out anew after a launch's first step. That changes the order in which
    # three or more gradients are added, so a resumed run would differ from an unbroken one in the last bits.
    fixed_buckets = DistributedDataParallelKwargs(find_unused_parameters=device is not None and device.type == "cpu")
    accelerator = Accelerator(
        mixed_precision=_precision(arguments.mixed_precision),
        gradient_accumulation_steps=1,  # the loop accumulates by itself, with exact token counts
        log_with=trackers or None,
        project_dir=arguments.output_dir,
        kwargs_handlers=[fixed_buckets],
    )
    if arguments.num_threads is not None:
        torch.set_num_threads(arguments.num_threads)
    elif accelerator.device.type == "cpu" and accelerator.num_processes == 1 and _launcher_chose_one_thread():
        torch.set_num_threads(_usable_cores())
    if accelerator.device.type == "cpu":
        keep_freed_memory()
    return accelerator


def keep_freed_memory() -> None:
    """Stop glibc from handing every large tensor back to the system: faulting it in again costs a fifth of a step."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_max = -1, -4  # option numbers, from malloc.h
        ctypes.CDLL(None).mallopt(trim_threshold, 2**30)
        ctypes.CDLL(None).mallopt(mmap_max, 0)


def _precision(asked: str) -> str:
    """For "auto": the launcher's choice if it made one, else bfloat16 where the hardware has instructions for it."""
    if asked != "auto":
        return asked
    if (launched := os.environ.get("ACCELERATE_MIXED_PRECISION", "no")) != "no":
        return launched
    if torch.cuda.is_available():
        return "bf16" if torch.cuda.is_bf16_supported(including_emulation=False) else "no"
    return "bf16" if torch.cpu.get_capabilities().get("avx512_bf16") else "no"


def _launcher_chose_one_thread() -> bool:
    # `accelerate launch` sets OMP_NUM_THREADS=1 unless told otherwise, which would leave a laptop's other cores idle.
    return "ACCELERATE_MIXED_PRECISION" in os.environ and os.environ.get("OMP_NUM_THREADS") == "1"


def _usable_cores() -> int:
    physical = torch.cpu.get_capabilities()["num_physical_cores"]
    return min(physical, len(os.sched_getaffinity(0))) if hasattr(os, "sched_getaffinity") else physical

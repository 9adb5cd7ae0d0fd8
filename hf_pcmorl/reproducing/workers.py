"""Running rows side by side, each as soon as the rows that it needs have finished."""

import os
import signal
import sys
import threading
import time
from collections.abc import Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from multiprocessing import get_context, parent_process
from typing import Any

import psutil
import torch

from ..errors import InputError
from .job import Job

_BYTES_A_WORKER = 6e9  # the most that a small model's training takes


def worker_gpus(asked: int | None) -> list[str | None]:
    """Each worker's GPU. By default there is a worker for each GPU, or else for each core that memory allows."""
    if count := torch.cuda.device_count():
        visible = os.environ.get("CUDA_VISIBLE_DEVICES")
        gpus = visible.split(",") if visible else list(map(str, range(count)))
        return [gpus[at % count] for at in range(asked or count)]
    fitting = int(psutil.virtual_memory().total // _BYTES_A_WORKER)
    return [None] * (asked or max(1, min(torch.get_num_threads(), fitting)))


def run_jobs(jobs: Sequence[Job], gpus: Sequence[str | None]) -> list[str]:
    """Returns what failed. A failure stops only the rows that need that one."""
    waiting, running, failures = list(jobs), dict[Future, Job](), list[str]()
    context = get_context("spawn")  # CUDA does not survive a fork
    free, workers = context.SimpleQueue(), min(len(gpus), len(jobs)) or 1
    for gpu in gpus:
        free.put(gpu)
    with ProcessPoolExecutor(workers, context, _settle, (free, max(1, torch.get_num_threads() // workers))) as pool:
        while True:
            for job in [job for job in waiting if _is_ready(job)][: workers - len(running)]:
                waiting.remove(job)
                running[pool.submit(job.run)] = job
                print(f"Started {job}", file=sys.stderr)
            if not running:
                return failures
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                job = running.pop(future)
                try:
                    future.result()
                    print(f"Finished {job}; {len(waiting) + len(running)} to go", file=sys.stderr)
                except InputError as error:
                    failures.append(f"{job} failed: {error}")
                    print(failures[-1], file=sys.stderr)
                except BrokenProcessPool:
                    return [*failures, "a worker was killed, perhaps for lack of memory: try fewer --jobs"]


def _is_ready(job: Job) -> bool:
    return all(job.folder.outputs(name, job.seed).exists() for name in job.model.needs)


def _settle(free: Any, threads: int) -> None:
    if (gpu := free.get()) is not None:
        os.environ["CUDA_VISIBLE_DEVICES"] = gpu
    torch.set_num_threads(threads)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    """A pool's workers would outlive a killed command, and keep their GPUs. A trainer saves at the first signal."""
    parent_process().join()  # type: ignore[union-attr]
    while True:
        os.kill(os.getpid(), signal.SIGTERM)
        time.sleep(1)

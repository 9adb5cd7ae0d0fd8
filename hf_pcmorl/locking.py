"""One writer at a time for each output."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from .errors import InputError


@contextmanager
def exclusively(lock_file: Path, refusal: str) -> Iterator[None]:
    """Refuses at once if another holds the lock. The system drops it when its holder dies, so none is ever stale."""
    try:
        lock = FileLock(lock_file).acquire(blocking=False)
    except Timeout:
        raise InputError(refusal) from None
    with lock:
        yield

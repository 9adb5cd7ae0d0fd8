"""Keeping Python's cycle collector from the million objects of torch and transformers, which each search visits."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def paused_collection() -> Iterator[None]:
    """For work that makes many objects and no cycles. If it is what imports torch, those are never searched again."""
    was_on, had_torch = gc.isenabled(), "torch" in sys.modules
    earlier: list[object] = [] if had_torch else list(sys.modules.values())
    gc.disable()
    try:
        yield
        if not had_torch and "torch" in sys.modules:  # so no tensor of the caller's can be frozen with them
            # At exit Python empties the modules that are still held, and leaves the others to the collector. This
            # frozen cycle holds the caller's, so that a file which they left open is still written out.
            earlier.append(earlier)
            gc.freeze()
    finally:
        if was_on:
            gc.enable()

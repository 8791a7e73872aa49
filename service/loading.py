"""Loading the large libraries quickly."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def loading() -> Iterator[None]:
    """For imports. What they make lives as long as the process, so sweeping it for garbage is lost time."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()

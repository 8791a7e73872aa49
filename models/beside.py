"""Work for a second core while a frame is inspected. It pays only where most of it runs without the GIL."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar

T = TypeVar("T")

_THREAD = ThreadPoolExecutor(1, "beside")


def beside(work: Callable[[], T]) -> Callable[[], T]:
    """Starts it, and returns what gives its result. If no core has been free by then, that does the work."""
    future = _THREAD.submit(work)
    return cache(lambda: work() if future.cancel() else future.result())

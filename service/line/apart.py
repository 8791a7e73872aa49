"""Work in a process of its own, within limits on its time and memory."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import psutil

from service.line.child import Child
from service.live import LineUnavailable, RecipeRefused
from service.running import Running

MEMORY_SHARE = 0.5  # of what is free when the work begins
POLL_S = 0.05


def apart(
    name: str, work: Callable[..., None], arguments: Sequence[object], service: Running, limit_s: float
) -> Any:
    """`work` sends its process's id first; its last message is returned.

    The process inherits the low priority of the API's thread that asks. Raises `RecipeRefused` or
    `LineUnavailable`.
    """
    child, messages = Child(name, work, longest_pause_s=0), list[Any]()
    deadline_s = time.monotonic() + limit_s
    limit_bytes = int(MEMORY_SHARE * psutil.virtual_memory().available)
    child.start(*arguments)
    try:
        while child.pipe and not child.done:
            if service.status().state == "stopping":
                raise LineUnavailable("the service is stopping")
            if time.monotonic() > deadline_s:
                raise RecipeRefused(
                    f"the {name} gave no answer within {limit_s:g} s: it hangs, or is too slow"
                )
            with suppress(psutil.NoSuchProcess):
                if messages and psutil.Process(messages[0]).memory_info().rss > limit_bytes:
                    raise RecipeRefused(
                        f"the {name} takes over {limit_bytes >> 20} MiB, half the free memory"
                    )
            if child.pipe.poll(POLL_S) and (message := child.receive()):
                messages.append(message)
    finally:
        child.dismiss()
    if child.failure:
        raise RecipeRefused(child.failure.reason)
    return messages[-1]

"""The CPU time of a command, of a call, and of what a running service does meanwhile."""

import os
import subprocess
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

import psutil

from service.launch import COMMAND, Service

Line = tuple[str, float, float | None]  # what was timed, then the small job and the tenfold one

ENOUGH_S = 0.3  # another process's time is counted in steps of 10 ms


def used_s(service: Service) -> float:
    """By all of its processes, since it started."""
    top, total_s = psutil.Process(service.process.pid), 0.0
    for process in (top, *top.children(recursive=True)):
        with suppress(psutil.NoSuchProcess):
            total_s += sum(process.cpu_times()[:4])
    return total_s


def own_s() -> float:
    """With the children that have ended."""
    return time.process_time() + sum(os.times()[2:4])


def cpu_ms(work: Callable[[], object], clock: Callable[[], float] = own_s) -> float:
    """Quick work is repeated, for its mean."""
    runs, before_s, until_s = 0, clock(), time.monotonic() + ENOUGH_S
    while not runs or time.monotonic() < until_s:
        work()
        runs += 1
    return 1000 * (clock() - before_s) / runs


def served_ms(service: Service, work: Callable[[], object]) -> float:
    return cpu_ms(work, partial(used_s, service))


def command_ms(folder: Path, *arguments: str | Path, verdict: bool = False) -> float:
    """One run of `wiresight`. With `verdict`, exit code 1 is an answer too."""
    before_s = own_s()
    done = subprocess.run([*COMMAND, *arguments], cwd=folder, capture_output=True, text=True)
    if done.returncode not in (0, int(verdict)):
        raise SystemExit(f"wiresight {arguments[0]} failed:\n{done.stdout}{done.stderr}")
    return 1000 * (own_s() - before_s)

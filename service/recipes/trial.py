"""Tries nets in a process of their own, so that one that crashes, hangs or eats the memory harms nothing."""

import os
import threading
from multiprocessing.connection import Connection
from pathlib import Path

from models.recipe import Recipe
from service.line.apart import apart
from service.live import Line

LIMIT_S = 120.0
TENSORRT_LIMIT_S = 1200.0  # it builds its engines, which the line then finds in the cache


class Trials:
    """One at a time."""

    def __init__(self, provider: str) -> None:
        self._provider = provider
        self._turn = threading.Lock()

    def run(self, subject: Recipe | Path, line: Line) -> None:
        """`subject` is a recipe, or a bundle's folder. Raises `RecipeRefused` or `LineUnavailable`."""
        limit_s = TENSORRT_LIMIT_S if self._provider == "tensorrt" else LIMIT_S
        with self._turn:
            apart("trial", _try, (subject, self._provider), line, limit_s)


def _try(pipe: Connection, subject: Recipe | Path, provider: str) -> None:
    from service.recipes import probes  # here, so that the service itself never loads onnx

    pipe.send(os.getpid())
    if isinstance(subject, Recipe):
        probes.try_recipe(subject, provider)
    else:
        probes.try_bundle(subject, provider)

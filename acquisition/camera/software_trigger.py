"""Asks for frames one at a time, so that a trigger that the camera never answers shows as a lost frame."""

import time
from collections.abc import Callable


class SoftwareTrigger:
    def __init__(self, fire: Callable[[], None], fps: float | None, answer_s: float) -> None:
        self._fire = fire
        self._period_s = 1 / fps if fps else 0.0
        self._answer_s = answer_s
        self._fired = 0
        self._due_s = 0.0
        self._overdue_s: float | None = None  # set while a trigger is out

    def fire_if_due(self) -> float:
        """Returns the time at which to call again."""
        now_s = time.monotonic()
        if self._overdue_s is None and now_s >= self._due_s:
            self._fire()
            self._fired += 1
            self._overdue_s = time.monotonic() + self._answer_s
            on_time = now_s < self._due_s + self._period_s
            self._due_s = (self._due_s if on_time else now_s) + self._period_s
        return self._overdue_s or self._due_s

    def answered(self) -> int | None:
        """A frame came: its index, or None if its trigger has already been given up."""
        awaited, self._overdue_s = self._overdue_s, None
        return self._fired - 1 if awaited else None

    def give_up_if_overdue(self) -> bool:
        if self._overdue_s is None or time.monotonic() < self._overdue_s:
            return False
        self._overdue_s = None
        return True

"""How the line moves: it runs, stops, jogs and reverses."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Move:
    """A spell at one speed; negative is reverse."""

    duration_s: float
    m_per_min: float

    def __post_init__(self) -> None:
        if not (self.duration_s >= 0 and math.isfinite(self.m_per_min)):
            raise ValueError(f"{self} needs a duration of 0 or more and a finite speed")


class Motion:
    """Plays a script of moves, then runs on at `m_per_min`. Times count from the start."""

    def __init__(self, m_per_min: float, script: Sequence[Move] = ()) -> None:
        self._moves = [*script, Move(math.inf, m_per_min)]

    def changed(self, at_s: float, m_per_min: float) -> "Motion":
        """The same until `at_s`, and from then on at this speed."""
        past = [
            Move(min(end_s, at_s) - start_s, mm_per_s * 0.06)
            for start_s, end_s, _, mm_per_s in self._spells()
            if start_s < at_s
        ]
        return Motion(m_per_min, past)

    def travel_mm(self, at_s: float) -> float:
        start_s, _, start_mm, mm_per_s = next(spell for spell in self._spells() if at_s <= spell[1])
        return start_mm + (at_s - start_s) * mm_per_s

    def next_step(self, after_s: float, step: int, step_mm: float) -> tuple[float, int]:
        """When the encoder next reaches a mark beside mark `step`, and which; at infinity if never."""
        for start_s, end_s, start_mm, mm_per_s in self._spells():
            if end_s > after_s and mm_per_s:
                mark = step + (1 if mm_per_s > 0 else -1)
                at_s = start_s + (mark * step_mm - start_mm) / mm_per_s
                if at_s <= end_s + 1e-9:  # a move that ends on a mark reaches it
                    return at_s, mark
        return math.inf, step

    def _spells(self) -> Iterator[tuple[float, float, float, float]]:
        """Each move's start and end in seconds, its starting place in mm, and its speed in mm/s."""
        start_s = start_mm = 0.0
        for move in self._moves:
            mm_per_s = move.m_per_min / 0.06
            yield start_s, start_s + move.duration_s, start_mm, mm_per_s
            start_s += move.duration_s
            start_mm += move.duration_s * mm_per_s

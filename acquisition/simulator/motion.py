"""How the line moves: it runs, stops, jogs and reverses."""

import math
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple


@dataclass(frozen=True, slots=True)
class Move:
    """A spell at one speed; negative is reverse."""

    duration_s: float
    m_per_min: float

    def __post_init__(self) -> None:
        if not (0 <= self.duration_s < math.inf and math.isfinite(self.m_per_min)):
            raise ValueError(f"{self} needs a finite duration of 0 or more and a finite speed")

    @property
    def mm_per_s(self) -> float:
        return self.m_per_min * 1000 / 60


class Spell(NamedTuple):
    start_s: float
    start_mm: float
    mm_per_s: float

    def travel_mm(self, at_s: float) -> float:
        return self.start_mm + (at_s - self.start_s) * self.mm_per_s


class Motion:
    """Plays a script of moves, then runs on at `m_per_min`. Times count from the start."""

    def __init__(self, m_per_min: float, script: Sequence[Move] = ()) -> None:
        self._spells: list[Spell] = []
        start_s = start_mm = 0.0
        for move in (*script, Move(0, m_per_min)):
            self._spells.append(Spell(start_s, start_mm, move.mm_per_s))
            start_s += move.duration_s
            start_mm += move.duration_s * move.mm_per_s

    def set_speed(self, at_s: float, m_per_min: float) -> None:
        """Drops what was planned after `at_s`. The list is replaced whole, since another thread reads it."""
        spell = Spell(at_s, self.travel_mm(at_s), Move(0, m_per_min).mm_per_s)
        self._spells = [*self._spells[: _spell_at(self._spells, at_s) + 1], spell]

    def travel_mm(self, at_s: float) -> float:
        spells = self._spells
        return spells[_spell_at(spells, at_s)].travel_mm(at_s)

    def next_step(self, after_s: float, step: int, step_mm: float) -> tuple[float, int]:
        """When the encoder next reaches a mark beside mark `step`, and which; at infinity if never."""
        spells = self._spells
        for n in range(_spell_at(spells, after_s), len(spells)):
            spell, end_s = spells[n], spells[n + 1].start_s if n + 1 < len(spells) else math.inf
            if spell.mm_per_s:
                mark = step + (1 if spell.mm_per_s > 0 else -1)
                at_s = spell.start_s + (mark * step_mm - spell.start_mm) / spell.mm_per_s
                if at_s <= end_s + 1e-9:  # a move that ends on a mark reaches it
                    return at_s, mark
        return math.inf, step


def _spell_at(spells: list[Spell], at_s: float) -> int:
    return bisect_right(spells, at_s, key=lambda spell: spell.start_s) - 1

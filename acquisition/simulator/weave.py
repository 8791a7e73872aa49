"""Good mesh: where every crossing of an endless plain weave lies."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]

# Bounds every wire number, so that an endless defect is a very long one.
FAR = 10**9
WARP, WEFT = 0, 1


@dataclass(frozen=True, slots=True)
class Weave:
    """Warp wire j lies at `first_warp_mm` + j pitches across, weft wire i at i pitches along.

    The irregularities are bounds, as shares of a pitch. A spacing strays by at most twice the sum of
    `jitter` and `wiggle`, plus a quarter of `waviness`.
    """

    warp_pitch_mm: float = 2.54
    weft_pitch_mm: float = 2.54
    wire_mm: float = 0.5
    jitter: float = 0.015  # of a whole wire
    wiggle: float = 0.005  # of one crossing
    waviness: float = 0.04  # of neighbouring wires together
    left_edge_mm: float | None = None  # the outermost warp wires are the last ones inside the edges
    right_edge_mm: float | None = None
    fringe: float = 0.6  # how far weft wires stick out at an edge, at most
    first_warp_mm: float = 1.27

    def __post_init__(self) -> None:
        if not 0 < self.wire_mm < min(self.pitches_mm) < math.inf:
            raise ValueError(f"wire_mm = {self.wire_mm:g} must be above 0 and below both pitches")
        first, last = self.warp_range
        if last - first < 4:
            raise ValueError("right_edge_mm must lie at least five warp wires beyond left_edge_mm")

    @property
    def pitches_mm(self) -> tuple[float, float]:
        return self.warp_pitch_mm, self.weft_pitch_mm

    @property
    def warp_range(self) -> tuple[int, int]:
        """The numbers of the first and the last warp wire."""
        left, right = self.left_edge_mm, self.right_edge_mm
        return (
            -FAR if left is None else math.ceil(self.wire_number(WARP, left)),
            FAR if right is None else math.floor(self.wire_number(WARP, right)),
        )

    def wire_number(self, family: int, position_mm: float) -> float:
        number = (position_mm - self.wire_position_mm(family, 0)) / self.pitches_mm[family]
        return min(max(number, -FAR), FAR)

    def wire_position_mm(self, family: int, number: float) -> float:
        return number * self.pitches_mm[family] + (self.first_warp_mm if family == WARP else 0)

    @classmethod
    def random(cls, rng: np.random.Generator, pitch_mm: float = 2.54) -> Self:
        """A weave of this warp pitch; three in ten have another weft pitch."""
        weft_pitch_mm = pitch_mm * (1.4 ** rng.uniform(-1, 1) if rng.random() < 0.3 else 1)
        return cls(
            warp_pitch_mm=pitch_mm,
            weft_pitch_mm=weft_pitch_mm,
            wire_mm=min(pitch_mm, weft_pitch_mm) * rng.triangular(0.12, 0.2, 0.42),
            jitter=rng.uniform(0, 0.025),
            wiggle=rng.uniform(0, 0.008),
            waviness=rng.uniform(0, 0.08),
            first_warp_mm=rng.uniform(0, pitch_mm),
        )


def chance(seed: int, topic: str, a: ArrayLike, b: ArrayLike = 0) -> Floats:
    """Uniform in [0, 1), and a pure function of its arguments: any place can be drawn in any order."""
    key = np.uint64(hash((seed, int.from_bytes(topic.encode()))) % 2**64)
    a, b = (np.atleast_1d(n).astype(np.int64).view(np.uint64) for n in (a, b))
    bits = a * np.uint64(0x9E3779B97F4A7C15) + (b * np.uint64(0xD1B54A32D192ED03) + key)
    for multiplier in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB):  # SplitMix64's constants
        bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(multiplier)
    return np.asarray((bits >> np.uint64(11)) / 2**53)


@dataclass(frozen=True, slots=True)
class Crossings:
    """A patch of the lattice. Its grids have a row per weft wire and a column per warp wire."""

    warps: NDArray[np.int64]
    wefts: NDArray[np.int64]
    weft_keys: NDArray[np.int64]  # equal for weft wires that are one repeat apart
    across_mm: Floats
    along_mm: Floats


def crossings(weave: Weave, seed: int, warps: range, wefts: range, repeat_wefts: int | None) -> Crossings:
    j, i = np.array(warps), np.array(wefts)
    keys = i % repeat_wefts if repeat_wefts else i
    key = keys[:, None]
    wave = chance(seed, "wave", range(8))
    waves_per_wire = 1 / (30 + 40 * wave[:4])
    if repeat_wefts:
        waves_per_wire = np.round(waves_per_wire * repeat_wefts) / repeat_wefts
    turn, phase = 2 * np.pi * waves_per_wire, 2 * np.pi * wave[4:]

    def stray(n: int, wire: NDArray[np.int64]) -> Floats:
        shared = np.sin(turn[n] * key + phase[n]) * np.sin(turn[n + 2] * j + phase[n + 2])
        return np.asarray(
            weave.jitter * (2 * chance(seed, f"jitter{n}", wire) - 1)
            + weave.wiggle * (2 * chance(seed, f"wiggle{n}", key, j) - 1)
            + weave.waviness * shared
        )

    across_mm = weave.first_warp_mm + (j + stray(WARP, j)) * weave.warp_pitch_mm
    return Crossings(j, i, keys, across_mm, (i[:, None] + stray(WEFT, key)) * weave.weft_pitch_mm)

"""A station's simulated line. Like a real one, it runs on while nobody watches."""

import time
from dataclasses import replace
from pathlib import Path

from acquisition.frame import Frame, SourceError
from acquisition.simulator import Look, Roll, SimulatedSource, Weave
from models.recipe import DEFAULT_RECIPE, Recipe
from service.line.child import Board
from service.line.mounting import mounts
from service.settings.position import MM_PER_S, Speed
from service.station import Simulator, Station

DEFAULT_M_PER_MIN = 0.4
STARTED = "simulator.started"  # in data_dir; its time of change is that of the line's first frame


def simulated_roll(settings: Simulator, recipe: Recipe, width_mm: float | None = None) -> Roll:
    """Its defects lie within `width_mm`, which is one view's by default."""
    left_mm, right_mm = settings.edges_mm or (None, None)
    mesh = recipe.mesh or DEFAULT_RECIPE.mesh
    assert mesh
    try:
        return Roll(
            Weave(
                mesh.warp_pitch_mm,
                mesh.weft_pitch_mm,
                mesh.wire_mm,
                left_edge_mm=left_mm,
                right_edge_mm=right_mm,
            ),
            settings.seed,
            defects_per_m=settings.defects_per_m,
            anomalies_per_m=settings.anomalies_per_m,
            width_mm=width_mm or settings.size_px[0] * recipe.mm_per_px,
        )
    except ValueError as error:
        raise SourceError(f"the simulator cannot start: {error}") from error


def station_roll(station: Station, recipe: Recipe) -> Roll:
    """The one roll that passes under all its cameras."""
    assert isinstance(station.source, Simulator)
    width_mm = max((mount.right_mm for mount in mounts(station, recipe)), default=None)
    return simulated_roll(station.source, recipe, width_mm)


class RunningLine:
    """A `Source`."""

    def __init__(
        self, station: Station, settings: Simulator, recipe: Recipe, lane: int = 0, board: Board | None = None
    ) -> None:
        """Several cameras keep in step by the `board`."""
        mount = mounts(station, recipe)[lane] if station.cameras else None
        self._board, self._first = board if mount else None, 0
        set_m_per_min = (
            station.position.m_per_min if isinstance(station.position, Speed) else DEFAULT_M_PER_MIN
        )
        self._m_per_min = set_m_per_min if settings.m_per_min is None else settings.m_per_min
        self._started: Path | None = station.data_dir / STARTED
        self._source = SimulatedSource(
            station_roll(station, recipe),
            Look(mm_per_px=(mount or recipe).mm_per_px, light=settings.light),
            fps=settings.fps,
            size_px=settings.size_px,
            m_per_min=self._m_per_min,
            start_mm=mount.along_mm if mount else 0.0,
            across_mm=mount.across_mm if mount else 0.0,
            frames=settings.frames,
            loop_mm=settings.loop_mm,
            buffers=29 if settings.loop_mm else 4,  # a Mako's; frames that are rendered late only go stale
        )

    def read(self, timeout_s: float) -> Frame | None:
        if started := self._started:
            self._started, began_at = None, self._board.began_at if self._board else time.time()
            try:
                started.touch(exist_ok=False)
            except FileExistsError:
                run_s = began_at - started.stat().st_mtime  # below 0 if another camera has just made the file
                self._source.start_mm += max(run_s, 0) * self._m_per_min * MM_PER_S
            self._first = self._source.join(self._board.began_s) if self._board else 0
        frame = self._source.read(timeout_s)
        return replace(frame, index=frame.index - self._first) if frame and self._first else frame

    def close(self) -> None:
        self._source.close()

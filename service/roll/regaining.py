"""After a gap, any one of several cameras may show the defect that gives the place. So frames wait."""

import dataclasses

from service.roll.look import Look
from service.roll.single import Single
from service.roll.wide import Wide


class Regaining:
    """For one frame of each camera, at most."""

    def __init__(self, cameras: Single | Wide) -> None:
        self._cameras = cameras
        self.looks: list[Look] = []
        self.shift_mm: float | None = None  # that a landmark gave
        self.overdue = False  # it has lasted from one entry to the next

    def add(self, look: Look, brief: bool) -> bool:
        """Returns whether there is no more to wait for."""
        cameras, lanes = self._cameras, {one.lane for one in self.looks}
        if round(look.position_mm, 3) + cameras.last_mm < cameras.coverage.end_mm:
            self.shift_mm = cameras.locate(look, brief)
        awaited = isinstance(cameras, Wide) and not cameras.up <= {*lanes, look.lane}
        done = not awaited or look.lane in lanes or self.shift_mm is not None
        if look.picture and not done:  # the frame's memory is reused
            look = dataclasses.replace(look, picture=(look.picture[0], look.picture[1].copy()))
        self.looks.append(look)
        return done

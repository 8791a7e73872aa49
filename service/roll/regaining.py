"""After a gap, any one of several cameras may show the defect that gives the place. So frames wait."""

import dataclasses

from service.roll.wide import Look, Wide


class Regaining:
    """One frame of each camera, at most."""

    def __init__(self, wide: Wide) -> None:
        self._wide = wide
        self.looks: list[Look] = []
        self.shift_mm: float | None = None  # that a landmark gave
        self.overdue = False  # it has lasted from one entry to the next

    def add(self, look: Look, brief: bool) -> bool:
        """Returns whether there is no more to wait for."""
        again = any(one.lane == look.lane for one in self.looks)
        if look.picture:  # the frame's memory is reused
            look = dataclasses.replace(look, picture=(look.picture[0], look.picture[1].copy()))
        self.looks.append(look)
        coverage = self._wide.coverage
        if look.position_mm + self._wide.last_mm < coverage.end_mm:
            self.shift_mm = self._wide.locate(look, brief)
        answered = {*coverage.down, *(one.lane for one in self.looks)}
        return again or self.shift_mm is not None or len(answered) == len(self._wide.mounts)

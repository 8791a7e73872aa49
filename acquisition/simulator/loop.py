"""A seamless loop of roll, rendered once, from which frames are cut at no cost."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from acquisition.simulator.camera import FULL_FRAME_PX, Camera
from acquisition.simulator.look import Look
from acquisition.simulator.roll import Roll
from acquisition.simulator.sensor import expose
from acquisition.simulator.view import Truth, scene, truths

PHASES = 4  # copies a fraction of a pixel apart, each with its own noise
PIECE_ROWS = 1024
MAX_BYTES = 2 << 30


class Loop:
    """A frame lies within an eighth of a pixel of its position.

    Whatever varies down the image cannot be cut from a strip, so `look` is the given one without rotation,
    lens distortion, and uneven light along the roll. `roll` is the given one, repeating.
    """

    def __init__(
        self,
        roll: Roll,
        look: Look,
        length_mm: float = 500.0,
        size_px: tuple[int, int] = FULL_FRAME_PX,
        across_mm: float = 0.0,
    ) -> None:
        self._across_mm = across_mm
        width, height = self.size_px = size_px
        if not 0 < (length_mm / look.mm_per_px + height) * width * PHASES <= MAX_BYTES or length_mm <= 0:
            raise ValueError(f"a loop of {length_mm:g} mm must be longer than 0 and fit in 2 GiB")
        wefts = 2 * max(6, round(length_mm / roll.weave.weft_pitch_mm / 2))
        self.length_mm = wefts * roll.weave.weft_pitch_mm
        self.roll = replace(roll, repeat_wefts=wefts)
        self.look = replace(look, skew_deg=0, distortion=0, gradient=(look.gradient[0], 0))
        rows = math.ceil(self.length_mm / look.mm_per_px) + height + 1
        overlap = math.ceil(3 * look.blur_px)  # so that blur reaches across the joins
        self._strips = np.empty((PHASES, rows, width), np.uint8)
        for phase, strip in enumerate(self._strips):
            for top in range(0, rows, PIECE_ROWS):
                piece = strip[top : top + PIECE_ROWS]
                along_mm = (top - overlap + phase / PHASES) * look.mm_per_px
                camera = Camera(self.look, along_mm, (width, len(piece) + 2 * overlap), across_mm)
                light = scene(self.roll, camera)
                piece[:] = expose(light, self.look, top + phase, even_along=True)[overlap:][: len(piece)]
        self._strips.flags.writeable = False

    def pixels(self, along_mm: float) -> NDArray[np.uint8]:
        """A read-only window on the loop."""
        top, phase = divmod(round(along_mm % self.length_mm / self.look.mm_per_px * PHASES), PHASES)
        return self._strips[phase, top : top + self.size_px[1]]

    def truths(self, along_mm: float) -> tuple[Truth, ...]:
        return truths(self.roll, Camera(self.look, along_mm, self.size_px, self._across_mm))

"""What the emulated camera looks at: a sensor-sized picture for each position of the line, in steps."""

import numpy as np

from tests.rig.registers import SENSOR_HEIGHT, SENSOR_WIDTH


def chart(number):
    """A pixel's value gives away its place and the line's."""
    rows, columns = (np.arange(size).astype(np.uint8) for size in (SENSOR_HEIGHT, SENSOR_WIDTH))
    return (3 * rows + np.uint8(number % 256))[:, None] + columns


def charts():
    return lambda position: chart(round(position))


def mesh(roll, loop_mm, mm_per_step, size_px=None, across_mm=0.0):
    """Simulated mesh, rendered beforehand so that the camera keeps up at full rate.

    With `size_px`, only that much of the sensor's top left corner.
    """
    from acquisition.simulator import Look, Loop  # here, so that a camera showing charts starts quickly

    loop = Loop(roll, Look(), loop_mm, size_px or (SENSOR_WIDTH, SENSOR_HEIGHT), across_mm)
    return lambda position: loop.pixels(position * mm_per_step)

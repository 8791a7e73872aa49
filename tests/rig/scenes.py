"""What the emulated camera looks at: an endless run of sensor-sized pictures, one for each trigger."""

import itertools

import numpy as np

from tests.rig.registers import SENSOR_HEIGHT, SENSOR_WIDTH


def chart(number):
    """A pixel's value gives away its place and its trigger."""
    rows, columns = (np.arange(size).astype(np.uint8) for size in (SENSOR_HEIGHT, SENSOR_WIDTH))
    return (3 * rows + np.uint8(number % 256))[:, None] + columns


def charts():
    return map(chart, itertools.count())


def mesh(roll, loop_mm, mm_per_trigger):
    """Simulated mesh, rendered beforehand so that the camera keeps up at full rate."""
    from acquisition.simulator import Look, Loop  # here, so that a camera showing charts starts quickly

    loop = Loop(roll, Look(), loop_mm, (SENSOR_WIDTH, SENSOR_HEIGHT))
    return (loop.pixels(n * mm_per_trigger) for n in itertools.count())

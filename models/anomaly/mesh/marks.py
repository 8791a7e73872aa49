"""Marks the pixels that differ from their repeats by more than good mesh does in this frame."""

import math
from typing import NamedTuple

import cv2
import numpy as np
from cv2.typing import MatLike

from models.anomaly.mesh.departures import departures, over
from models.anomaly.mesh.repeats import Expected
from models.anomaly.mesh.swatch import Swatch
from models.compiled import Greys, compiled, step
from models.findings import Pixels

SLACK_PITCHES = 1 / 11  # how far a good wire may lie from where its repeats put it
SAMPLES = 30_000
BANDS = np.array([0.005, 0.15, 0.3, 0.45, 0.6, 0.75, 0.88, 0.995])  # of the pixels, from aperture to knuckle
USUAL, SPREADS = 0.99, 1.8  # the tolerance is this many times what that share of the pixels stays within,
OF_GREY, OF_CONTRAST = 0.115, 0.06  # and never under the sum of these
SOUND, TAIL = 0.95, 2  # a defect may fill that share's tail, so it is held to a multiple of this one's
SHINE = 12  # now and then a stretch of good wire is brighter still, by one part in this many
SURE = 1.8  # in tolerances: from here a mark counts in full
LOSS_WEIGHT = 1.4  # lost light shows only on the wire, which is narrower than what took it
FULL = 255 / LOSS_WEIGHT
RUN_PX = 128  # most runs of this length hold nothing worth a closer look
_GREYS = np.arange(256, dtype=np.uint8)[None]


class Departed(NamedTuple):
    expected: Expected
    slack: Pixels  # as a kernel
    outside: Pixels
    sure: Pixels
    heights: Pixels  # the furthest outside, nearby


def depart(swatch: Swatch, expected: Expected) -> Departed:
    slack_x, slack_y = (max(round(pitch * SLACK_PITCHES), 1) for pitch in swatch.pitch)
    slack = np.ones((2 * slack_y + 1, 2 * slack_x + 1), np.uint8)
    outside, sure = departures(swatch.image, expected.low, expected.high, slack_x, slack_y)
    return Departed(
        expected, slack, outside, sure, np.asarray(cv2.dilate(outside, slack, iterations=2), np.uint8)
    )


def mark(swatch: Swatch, departed: Departed) -> Pixels:
    """At half the swatch's size: `FULL` where a cell is surely and wholly marked. Spoils `departed`."""
    expected, slack, outside, sure, heights = departed
    image, low, high = swatch.image, expected.low, expected.high
    slack_y, slack_x = (side // 2 for side in slack.shape)

    def widest(plane: MatLike) -> Pixels:
        return np.asarray(cv2.dilate(plane, slack), np.uint8)

    tolerances = _tolerances(swatch, high, outside, sure, slack)
    if swatch.backlit:
        crust = _crust(cv2.subtract(image, high), cv2.subtract(low, image), expected, round(swatch.wire))
        cv2.max(sure, crust, sure)
    # A wire's excuse for being here may lie just outside the picture.
    sure[: slack_y + 1] = sure[-slack_y - 1 :] = sure[:, : slack_x + 1] = sure[:, -slack_x - 1 :] = 0
    if swatch.backlit:  # a shadow hardly varies, and its edge is held to the light
        bars = np.maximum(_GREYS, tolerances.min())
        weights = _weigh(sure, image, widest(cv2.LUT(high, tolerances)), bars, False)
    else:
        weights = _weigh(sure, image, high, tolerances, True)
    return _marked(widest(weights), image, low, high, heights, tolerances)


@compiled
def _weigh(sure: Greys, image: Greys, high: Greys, bars: Greys, shines: bool) -> Pixels:
    """From 0 at the bar for a pixel's grey in `high`, to 255 at `SURE` times that."""
    weights, lowest = np.zeros(sure.shape, np.uint8), bars[0, 0]
    for grey in range(256):
        lowest = min(lowest, bars[0, grey])
    for y in range(len(sure)):
        for start in range(0, sure.shape[1], RUN_PX):
            if _any_above(sure[y, start : start + RUN_PX], lowest):
                for x in range(np.uintp(start), np.uintp(min(start + RUN_PX, sure.shape[1]))):
                    bar = np.intp(bars[0, high[y, x]])
                    if sure[y, x] <= bar:
                        continue
                    shine = min(np.intp(over(image[y, x], high[y, x])), high[y, x] // SHINE) if shines else 0
                    excess = np.intp(sure[y, x]) - shine - bar
                    if excess > 0:
                        weights[y, x] = min(round(excess / bar * (255 / (SURE - 1))), 255)
    return weights


@compiled
def _marked(
    weights: Greys, image: Greys, low: Greys, high: Greys, heights: Greys, tolerances: Greys
) -> Pixels:
    """Blur gives a speck a halo. Cut at half its height, it keeps its true size; a loss is cut lower."""
    rows, columns = len(image) // 2, image.shape[1] // 2
    marks = np.zeros((rows, columns), np.uint8)
    for row in range(rows):
        if not (_any_above(weights[2 * row], 0) or _any_above(weights[2 * row + 1], 0)):
            continue
        for column in range(columns):
            x0, y0 = 2 * column, 2 * row
            if not weights[y0, x0] | weights[y0, x0 + 1] | weights[y0 + 1, x0] | weights[y0 + 1, x0 + 1]:
                continue
            gained = lost = 2  # so that a mean of four is rounded
            for corner in range(4):
                y, x = y0 + corner // 2, x0 + corner % 2
                tolerance = tolerances[0, high[y, x]]
                height = max(heights[y, x], tolerance)
                gained += weights[y, x] * (2 * over(image[y, x], high[y, x]) >= height)
                lost += weights[y, x] * (2 * over(low[y, x], image[y, x]) >= max(height // 2, tolerance))
            marks[row, column] = min(round(gained // 4 * (FULL / 255) + lost // 4), 255)
    return marks


@step
def _any_above(greys: Pixels, level: int) -> bool:
    """With no early way out, so that many are compared at once."""
    highest = np.uint8(0)
    for x in range(len(greys)):
        highest = max(highest, greys[x])
    return bool(highest > level)


def _crust(gain: MatLike, loss: MatLike, expected: Expected, wire: int) -> MatLike:
    """A shadow that gains on one side and loses nothing on the other has not shifted."""
    out = cv2.dilate(loss, np.ones((2 * wire + 5,) * 2, np.uint8))
    cv2.subtract(gain, cv2.add(out, out, out), out)
    for rows, seams in ((out.T, expected.seams_x), (out, expected.seams_y)):
        for seam in seams:  # the other side may lie beyond it
            rows[max(seam - wire - 1, 0) : seam + wire + 1] = 0
    return out


def _tolerances(swatch: Swatch, high: Pixels, outside: Pixels, sure: Pixels, slack: Pixels) -> Pixels:
    """For each expected grey, since belt, flanks and knuckles each vary in their own way."""
    rows = np.arange(0, len(high), math.ceil(high.size / SAMPLES) | 1)
    near = sure.take(rows + np.arange(len(slack))[:, None] - len(slack) // 2, axis=0, mode="clip").max(axis=0)
    sample = [high[rows], cv2.min(outside[rows], cv2.dilate(near, slack[:1]))]
    good = None if swatch.named is None else ~swatch.named_at(sample[0].shape)
    counts = cv2.calcHist(sample, [0, 1], good, [256, 64], [0, 256, 0, 64])
    below = np.asarray(cv2.integral(counts, sdepth=cv2.CV_32F))[:, 1:]
    greys = np.searchsorted(below[1:, -1], BANDS * below[-1, -1])
    bands = below[greys[1:] + 1] - below[greys[:-1]]
    usual, sound = ((bands < share * bands[:, -1:]).sum(axis=1) + 0.5 for share in (USUAL, SOUND))
    levels, contrast = np.arange(256), float(greys[-1] - greys[0])
    spread = np.interp(levels, (greys[1:] + greys[:-1]) / 2, np.minimum(usual, TAIL * sound))
    least = OF_GREY * (255 - levels if swatch.backlit else levels) + OF_CONTRAST * contrast
    return np.asarray(np.maximum(SPREADS * spread, least).round().clip(1, 255), np.uint8)[None]

"""Cuts the windows that the nets look at. Training and inspection share it, so both see the same pixels."""

import cv2
import numpy as np
from cv2.typing import MatLike

from models.findings import Box, Pixels


def window(shape: tuple[int, ...], centre_px: tuple[float, float], side_px: tuple[float, float]) -> Box:
    """The box of this width and height around a point, shifted to stay in the frame and clipped to it."""

    def span(centre: float, side: float, limit: int) -> tuple[int, int]:
        length = min(max(round(side), 1), limit)
        start = min(max(round(centre - length / 2), 0), limit - length)
        return start, start + length

    x0, x1 = span(centre_px[0], side_px[0], shape[1])
    y0, y1 = span(centre_px[1], side_px[1], shape[0])
    return x0, y0, x1, y1


def resample(pixels: Pixels, size_px: tuple[int, int]) -> Pixels:
    """To this width and height. Shrinking averages areas, so a wire thinner than a pixel still shows."""
    # OpenCV averages only if neither axis grows, so shrinking goes first.
    shrunk_px = min(size_px[0], pixels.shape[1]), min(size_px[1], pixels.shape[0])
    shrunk = cv2.resize(pixels, shrunk_px, interpolation=cv2.INTER_AREA)
    return np.asarray(shrunk if shrunk_px == size_px else cv2.resize(shrunk, size_px), np.uint8)


def halve(image: MatLike) -> Pixels:
    """OpenCV averages pairs ten times as fast as any other count, so an odd row or column is dropped."""
    rows, columns = (side // 2 for side in image.shape)
    even = image[: 2 * rows, : 2 * columns]
    return np.asarray(cv2.resize(even, (columns, rows), interpolation=cv2.INTER_AREA), np.uint8)


def tiled_size(shape: tuple[int, ...], scales: tuple[float, float], input_px: int) -> tuple[int, int]:
    """A picture's width and height at a net's scale. A side shorter than a tile is stretched to fill it."""
    return max(round(shape[1] * scales[0]), input_px), max(round(shape[0] * scales[1]), input_px)


def cut(
    pixels: Pixels, centre_px: tuple[float, float], side_px: tuple[float, float], input_px: int
) -> tuple[Pixels, Box]:
    """The `window` as an `input_px` square, and the box in the frame that the square covers exactly."""
    x0, y0, x1, y1 = box = window(pixels.shape, centre_px, side_px)
    part = pixels[y0:y1, x0:x1]
    while min(part.shape) >= 5 * input_px:  # a dropped row or column is then a small part of a pixel
        part = halve(part)
    return resample(part, (input_px, input_px)), box

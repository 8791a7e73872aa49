"""What a dirty lens, a failing lamp and the end of a roll do to a rendered picture."""

from functools import cache

import cv2
import numpy as np


def _mix(pixels, other, share):
    return (pixels + (np.asarray(other, "f4") - pixels) * share).round().clip(0, 255).astype(np.uint8)


def _disc(pixels, centre_px, radius_px):
    y, x = np.ogrid[: len(pixels), : pixels.shape[1]]
    return ((radius_px - np.hypot(x - centre_px[0], y - centre_px[1])) / (0.3 * radius_px) + 0.5).clip(0, 1)


def blob(pixels, centre_px, radius_px, grey=12, opacity=1.0):
    return _mix(pixels, grey, opacity * _disc(pixels, centre_px, radius_px))


def smear(pixels, centre_px, radius_px, blur_px=6):
    return _mix(pixels, defocus(pixels, blur_px), _disc(pixels, centre_px, radius_px))


def haze(pixels, share):
    return _noisy(_mix(pixels, 90, share), 2 * share)


def dim(pixels, gain):
    return _noisy(pixels * np.float32(gain), 1 - gain)


def defocus(pixels, blur_px):
    return cv2.GaussianBlur(pixels, (0, 0), blur_px)


def cut(pixels, belt, row_px, slope=0.0, head=False):
    """Mesh ends at this row in the middle of the view; a `head` begins there."""
    y, x = np.ogrid[: len(pixels), : pixels.shape[1]]
    return np.where((y - slope * (x - pixels.shape[1] / 2) < row_px) != head, pixels, belt)


def _noisy(values, sigma):
    return (values + sigma * _noise(values.shape)).round().clip(0, 255).astype(np.uint8)


@cache
def _noise(shape):
    return np.random.default_rng(0).standard_normal(shape, "f4")

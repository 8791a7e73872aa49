"""From the light in the scene to grey levels: uneven light, blur, noise, gamma and clipping."""

import math
from functools import cache

import cv2
import numpy as np
from numpy.typing import NDArray

from acquisition.simulator.look import Look
from acquisition.simulator.wires import Plane

NOISE_BANK = 1 << 20
BLOCK = 1 << 16  # pixels at a time, to stay in the CPU's cache
# A small view is lit like the middle of one this wide, lest the light fall off within a few wires.
SMALLEST_FIELD_PX = 512


def expose(scene: Plane, look: Look, seed: int, even_along: bool = False) -> NDArray[np.uint8]:
    """`even_along` lights all rows alike, for a strip that many frames are cut from."""
    height, width = scene.shape
    if look.blur_px:
        kernel = 2 * math.ceil(3 * look.blur_px) + 1
        scene = np.asarray(cv2.GaussianBlur(scene, (kernel, kernel), look.blur_px), np.float32)
    half_x, half_y = (max(side, SMALLEST_FIELD_PX) / 2 for side in (width, 0 if even_along else height))
    x, y = (np.arange(side, dtype=np.float32) + (0.5 - side / 2) for side in (width, height))
    y *= not even_along
    fade = look.falloff / (half_x**2 + half_y**2)
    light_x = 1 - fade * x * x + look.gradient[0] / half_x * x
    light_y = look.gradient[1] / half_y * y - fade * y * y

    rng = np.random.default_rng(seed % 2**64)
    pixels = np.empty(scene.shape, np.uint8)
    step = max(1, BLOCK // width)
    for top in range(0, height, step):
        rows = slice(top, top + step)
        light = light_x + light_y[rows, None]
        light *= scene[rows]
        np.abs(light, out=light)  # rounding leaves black a hair below zero
        noise = np.sqrt(light * (look.shot_noise / 255) ** 2 + (look.read_noise / 255) ** 2)
        start = rng.integers(NOISE_BANK - light.size)
        noise *= _noise_bank()[start : start + light.size].reshape(light.shape)
        light += noise
        np.clip(light, 1e-6, 1, out=light)
        if look.gamma != 1:
            light = np.exp(np.log(light) * look.gamma)
        pixels[rows] = cv2.convertScaleAbs(light, alpha=255)
    return pixels


@cache
def _noise_bank() -> Plane:
    return np.random.default_rng(0).standard_normal(NOISE_BANK, np.float32)

"""A tiny data set that a net learns in seconds: bright patches on a noisy plate."""

import numpy as np
from PIL import Image


def write_masked(folder, count, seed=0, size=(64, 64), clean_every=4):
    rng = np.random.default_rng(seed)
    for part in ("images", "masks"):
        (folder / part).mkdir(parents=True)
    for number in range(count):
        mask = np.zeros(size[::-1], np.uint8)
        if number % clean_every:
            x, y = rng.integers(8, np.subtract(size, 30))
            width, height = rng.integers(14, 22, 2)
            mask[y : y + height, x : x + width] = 255
        pixels = rng.normal(90, 6, mask.shape) + 0.45 * mask
        Image.fromarray(pixels.astype(np.uint8)).save(folder / "images" / f"{number}.png")
        Image.fromarray(mask).save(folder / "masks" / f"{number}.png")
    (folder / "classes.txt").write_text("patch\n")
    return folder

"""Cuts a mask along with its picture."""

import cv2
import numpy as np

from models.crops import cut
from models.findings import Pixels


def cut_with_mask(
    pixels: Pixels, mask: Pixels, centre_px: tuple[float, float], side_px: tuple[float, float], input_px: int
) -> tuple[Pixels, Pixels]:
    crop, (x0, y0, x1, y1) = cut(pixels, centre_px, side_px, input_px)
    classes = cv2.resize(mask[y0:y1, x0:x1], (input_px, input_px), interpolation=cv2.INTER_NEAREST_EXACT)
    return crop, np.asarray(classes, np.uint8)

"""What the training loop is fed, wherever it comes from."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from models.findings import Pixels

# An S×S crop, and its class: one number for a classifier, S×S of them for a segmenter.
Sample = tuple[Pixels, Pixels]

MESH_PITCH_PX = 8
MESH_INPUT_PX = 64  # eight pitches


@dataclass(frozen=True, slots=True)
class Samples:
    classes: tuple[str, ...]
    input_px: int
    pitch_px: float | None
    scale: float
    draw: Callable[[np.random.Generator], Sample]  # a new, augmented training sample at each call
    validation: list[Sample]  # cut from the training data, and never drawn
    source: str  # for the manifest

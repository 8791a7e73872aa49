"""Training samples from a plant's own labelled pictures."""

import math
from pathlib import Path

import numpy as np

from models.bundle import Task
from models.crops import cut
from models.training.augment import disturb, mirror
from models.training.errors import TrainingError
from models.training.labelled import Labelled, Picture, read_labelled
from models.training.samples import MESH_INPUT_PX, MESH_PITCH_PX, Sample, Samples
from models.training.windows import cut_with_mask

VALIDATION_SHARE = 0.1
SIDE_STEP_PX = 32  # the nets halve a picture five times
MAX_INPUT_PX = {"classifier": 128, "segmenter": 256}
DISTURBANCE = 0.6
DEFECT_FOCUS = 0.6  # the share of a segmenter's windows that are put over a defect
FOCUS_POINTS = 64


def folder_samples(folder: Path, task: Task, pitch_px: float | None, seed: int) -> Samples:
    labelled = read_labelled(folder, task)
    training, validation = _split(folder, labelled, np.random.default_rng(seed))
    if pitch_px:
        input_px, scale = MESH_INPUT_PX, MESH_PITCH_PX / pitch_px
    else:
        short_px = float(np.median([min(picture.pixels.shape) for picture in training]))
        input_px = min(max(math.ceil(short_px / SIDE_STEP_PX), 2) * SIDE_STEP_PX, MAX_INPUT_PX[task])
        scale = input_px / short_px if task == "classifier" else 1.0
    whole = task == "classifier" and not pitch_px  # the label belongs to all of the picture

    def sides_px(picture: Picture) -> np.ndarray:
        return np.minimum(picture.pixels.shape[::-1], math.inf if whole else input_px / scale)

    def sample(picture: Picture, centre: np.ndarray, sides: np.ndarray) -> Sample:
        where = tuple(centre), tuple(sides), input_px
        if task == "classifier":
            return cut(picture.pixels, *where)[0], picture.target
        return cut_with_mask(picture.pixels, picture.target, *where)

    defect_points = [_defect_points(picture) for picture in training]

    def draw(rng: np.random.Generator) -> Sample:
        index = rng.integers(len(training))
        picture, points = training[index], defect_points[index]
        size, sides = np.array(picture.pixels.shape[::-1]), sides_px(picture) * rng.uniform(0.8, 1.15, 2)
        if task == "classifier":
            centre = size / 2 + sides * rng.uniform(-0.1, 0.1, 2)
        elif len(points) and rng.random() < DEFECT_FOCUS:
            centre = rng.choice(points) + sides * rng.uniform(-0.4, 0.4, 2)
        else:
            centre = size * rng.random(2)
        crop, target = mirror(*sample(picture, centre, sides), rng)
        return disturb(crop, rng, DISTURBANCE), target

    def fixed(picture: Picture) -> Sample:
        points = _defect_points(picture)
        centre = points[len(points) // 2] if len(points) else np.array(picture.pixels.shape[::-1]) / 2
        return sample(picture, centre, sides_px(picture))

    source = f"{len(labelled.pictures)} pictures in {folder.resolve().name}"
    pitch, free_scale = (MESH_PITCH_PX, 1.0) if pitch_px else (None, scale)
    return Samples(labelled.classes, input_px, pitch, free_scale, draw, [*map(fixed, validation)], source)


def _split(folder: Path, labelled: Labelled, rng: np.random.Generator) -> tuple[list[Picture], list[Picture]]:
    """A tenth of each class validates; a class's only picture trains."""
    by_class: dict[int, list[Picture]] = {}
    for index in rng.permutation(len(labelled.pictures)):
        picture = labelled.pictures[index]
        by_class.setdefault(int(picture.target.max()), []).append(picture)
    if len(labelled.classes) < 2 or not any(by_class):
        raise TrainingError(f"{folder}: nothing to tell apart; give two classes, or masks that mark a defect")
    training, validation = [], []
    for pictures in by_class.values():
        held = min(math.ceil(len(pictures) * VALIDATION_SHARE), len(pictures) - 1)
        validation += pictures[:held]
        training += pictures[held:]
    if not validation:
        raise TrainingError(f"{folder}: too few pictures to validate on; give at least two of a class")
    return training, validation


def _defect_points(picture: Picture) -> np.ndarray:
    """Some x, y places that a mask marks."""
    if not picture.target.ndim:
        return np.empty((0, 2))
    points = np.argwhere(picture.target)[:, ::-1]
    return points[:: max(len(points) // FOCUS_POINTS, 1)].copy()

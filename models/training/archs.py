"""The nets that `wiresight train --arch` knows. A new one is a file in `nets/` and a line here."""

from collections.abc import Callable
from dataclasses import dataclass

from models.bundle import Task
from models.training.nets.efficientnetv2_mesh import EfficientNetV2Mesh
from models.training.nets.layers import Net
from models.training.nets.wt_unetpp import wt_unetpp


@dataclass(frozen=True, slots=True)
class Arch:
    task: Task
    build: Callable[[int, bool], Net]  # from the number of classes, and whether the material is a lattice
    learning_rate: float


ARCHS = {
    "efficientnetv2-mesh": Arch("classifier", lambda classes, _: EfficientNetV2Mesh(classes), 3e-3),
    "wt-unetpp": Arch("segmenter", wt_unetpp, 4e-3),
}

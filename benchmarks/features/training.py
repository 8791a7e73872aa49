"""MCue, and a few steps of training."""

from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path

import torch

from benchmarks.features.timing import Line, cpu_ms
from models.training.archs import load_arch
from models.training.batches import Batches
from models.training.loop import Budget
from models.training.material import samples_for
from models.training.nets.mcue import MCue
from models.training.nets.net import Blueprint
from models.training.order import Order

SIDE_PX = 256
ARCHS = ("efficientnetv2-mesh", "wt-unetpp")


def lines(folder: Path) -> Iterator[Line]:
    torch.set_num_threads(1)
    mcue = MCue(Blueprint(2, SIDE_PX))
    crops = [torch.randint(256, (count, 1, SIDE_PX, SIDE_PX), dtype=torch.uint8) for count in (1, 10)]
    mcue(crops[0])
    yield f"MCue, 1 and 10 of {SIDE_PX}×{SIDE_PX}", *(cpu_ms(partial(mcue, pixels)) for pixels in crops)
    for name in ARCHS:
        yield from _steps(name)


def _steps(name: str) -> Iterator[Line]:
    """Without Lightning's loop, and in float32."""
    arch, order = load_arch(name), Order(name, "simulator", Budget(1))
    samples, schedule = samples_for(order, arch), order.schedule(arch)
    plan = Blueprint(len(samples.classes), samples.input_px, lattice=True, pretrained=False)
    net = arch.build(plan).to(memory_format=torch.channels_last)
    optimiser = schedule.optimiser_for(net)
    drawn = iter(Batches(samples, schedule.batch, (0, 0), 0))
    first = next(drawn)

    def draw(count: int) -> None:
        list(islice(drawn, count))

    def learn(count: int) -> None:
        for _ in range(count):
            optimiser.zero_grad()
            net.loss(*first).backward()
            optimiser.step()

    learn(1)
    batch = "{} of {}×{}".format(len(first[0]), *first[0].shape[2:])
    yield f"train {name}: drawing 1 and 10 batches", *(cpu_ms(partial(draw, count)) for count in (1, 10))
    yield f"train {name}: 1 and 10 steps on {batch}", *(cpu_ms(partial(learn, count)) for count in (1, 10))

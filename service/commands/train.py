"""`wiresight train`: from labelled pictures, or the simulator, to a bundle."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from models.training.archs import ARCHS
from models.training.errors import TrainingError
from service import posix
from service.loading import loading


def train(
    arch: Annotated[str, Option(help=f"One of {', '.join(ARCHS)}.")],
    data: Annotated[str, Option(help="A folder of labelled pictures, or the word simulator.")],
    out: Annotated[Path, Option(help="The bundle's folder.")],
    minutes: Annotated[float, Option(min=0.01, max=1e5, help="The schedule is fitted to this.")] = 10,
    steps: Annotated[int | None, Option(min=1, help="Train this many steps, however long.")] = None,
    cpu_time: Annotated[bool, Option("--cpu-time", help="Count --minutes in processor time.")] = False,
    seed: Annotated[int, Option(min=0, max=2**32, help="Draws the weights, the split and the samples.")] = 0,
    pitch_px: Annotated[
        float | None, Option(min=4, max=1000, help="The warp's pitch, if the pictures show mesh.")
    ] = None,
    input_px: Annotated[
        int | None, Option(min=64, max=2048, help="The net's input side; it follows the pictures by default.")
    ] = None,
    without: Annotated[
        list[str] | None, Option(help="Parts of the net to leave out, separated by commas.")
    ] = None,
    encoder: Annotated[str | None, Option(help="A timm name, such as resnet18.")] = None,
    pretrained: Annotated[bool, Option(help="Start an encoder from its ImageNet weights.")] = True,
    paper: Annotated[
        bool, Option("--paper", help="The paper's size and optimiser. Needs a GPU's speed.")
    ] = False,
    learning_rate: Annotated[float | None, Option(min=1e-7, max=1, help="The arch's own by default.")] = None,
    batch: Annotated[int | None, Option(min=2, max=4096, help="Windows a step, on each device.")] = None,
    extra: Annotated[Path | None, Option(help="A dcgan bundle, to add generated samples.")] = None,
    int8: Annotated[bool, Option("--int8", help="Quantise for the CPU, if accuracy holds.")] = False,
    devices: Annotated[int, Option(min=1, max=64, help="Cards on each machine.")] = 1,
    nodes: Annotated[
        int, Option(min=1, help="Machines; run it on each, with MASTER_ADDR and NODE_RANK.")
    ] = 1,
    workers: Annotated[int, Option(min=0, max=64, help="Processes that draw samples, for each card.")] = 0,
) -> None:
    """Train a net and export it as a bundle. Run the same command again to resume."""
    parts = {part.strip() for names in without or () for part in names.split(",")} - {""}
    posix.keep_freed_memory()
    try:
        with loading():
            from models.training import train as training
            from models.training.loop import Budget, Hardware
            from models.training.order import Order

        order = Order(
            arch=arch,
            data=data,
            budget=Budget(minutes, steps, cpu_time),
            seed=seed,
            pitch_px=pitch_px,
            input_px=input_px,
            without=tuple(sorted(parts)),
            encoder=encoder,
            pretrained=pretrained,
            paper=paper,
            learning_rate=learning_rate,
            batch=batch,
            extra=extra,
            int8=int8,
            hardware=Hardware(devices, nodes, workers),
        )
        bundle = training.train(order, out)
    except ModuleNotFoundError as error:
        raise TrainingError(
            f"training needs the extra `train` ({error.name} is missing); "
            "in Wiresight's folder, run: pip install '.[train]'"
        ) from error
    if bundle is None:
        return
    made = bundle.manifest.provenance
    typer.echo(f"Wrote {out}: {bundle.task} {bundle.version} for {', '.join(bundle.classes)}")
    score = made["validation"]
    shown = f"{score:.4f}" if isinstance(score, float) else "unknown, with no defect among its pictures,"
    typer.echo(f"Validation {made['validation_metric']} {shown} after {made['steps']} steps")
    if peak := bundle.manifest.min_peak:
        typer.echo(f"A patch is reported where it reaches a probability of {peak}")
    if isinstance(trial := made.get("int8"), dict):
        typer.echo(f"INT8 is {'kept' if trial['kept'] else 'not kept'}: {trial['reason']}")

"""`wiresight train`: from labelled pictures, or the simulator, to a bundle."""

from pathlib import Path
from typing import Annotated

import typer


def train(
    arch: Annotated[str, typer.Option(help="efficientnetv2-mesh (classifier) or wt-unetpp (segmenter).")],
    data: Annotated[str, typer.Option(help="Class folders, or images/ and masks/, or the word simulator.")],
    out: Annotated[Path, typer.Option(help="The bundle's folder.")],
    minutes: Annotated[float, typer.Option(min=0.01, max=1e5, help="The schedule is fitted to this.")] = 10,
    steps: Annotated[int | None, typer.Option(min=1, help="Train this many steps, however long.")] = None,
    seed: Annotated[
        int, typer.Option(min=0, max=2**32, help="Draws the weights, the split and the samples.")
    ] = 0,
    pitch_px: Annotated[
        float | None, typer.Option(min=4, max=1000, help="The pitch, if the pictures show mesh.")
    ] = None,
) -> None:
    """Train a net and export it as a bundle."""
    from models.training.errors import TrainingError

    try:
        from models.training import train as training
        from models.training.loop import Budget
    except ModuleNotFoundError as error:
        raise TrainingError(
            f"training needs the extra `train` ({error.name} is missing); "
            "in Wiresight's folder, run: pip install '.[train]'"
        ) from error
    bundle = training.train(arch, data, out, Budget(minutes, steps), seed, pitch_px)
    made = bundle.manifest.provenance
    typer.echo(f"Wrote {out}: {bundle.task} {bundle.version} for {', '.join(bundle.classes)}")
    score = (
        "unknown, with no defect among its pictures," if made["validation"] is None else made["validation"]
    )
    typer.echo(f"Validation {made['validation_metric']} {score} after {made['steps']} steps")

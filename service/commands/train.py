"""`wiresight train`: from labelled pictures, or the simulator, to a bundle."""

from pathlib import Path
from typing import Annotated

import typer

PitchPx = Annotated[
    float | None, typer.Option(min=4, max=1000, help="The mesh's pitch in the pictures, if they show mesh.")
]


def train(
    arch: Annotated[str, typer.Option(help="efficientnetv2-mesh (classifier) or wt-unetpp (segmenter).")],
    data: Annotated[str, typer.Option(help="Class folders, or images/ and masks/, or the word simulator.")],
    out: Annotated[Path, typer.Option(help="The bundle's folder.")],
    minutes: Annotated[float, typer.Option(min=0.01, max=1e5, help="The schedule is fitted to this.")] = 10,
    steps: Annotated[int | None, typer.Option(min=1, help="Train this many steps, however long.")] = None,
    seed: Annotated[int, typer.Option(min=0, max=2**32)] = 0,
    pitch_px: PitchPx = None,
) -> None:
    """Train a net and export it as a bundle."""
    from acquisition.images import ImageError
    from models.training.errors import TrainingError

    try:
        from models.training import train as training
        from models.training.loop import Budget
    except ModuleNotFoundError as error:
        typer.echo(
            f"Training needs {error.name}: in Wiresight's folder, run pip install '.[train]'", err=True
        )
        raise typer.Exit(2) from error
    try:
        bundle = training.train(arch, data, out, Budget(minutes, steps), seed, pitch_px)
    except (TrainingError, ImageError, OSError) as error:
        typer.echo(error, err=True)
        raise typer.Exit(2) from error
    made = bundle.manifest.provenance
    typer.echo(f"Wrote {out}: {bundle.task} {bundle.version} for {', '.join(bundle.classes)}")
    typer.echo(f"Validation {made['validation_metric']} {made['validation']} after {made['steps']} steps")

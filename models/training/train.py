"""From data to bundle: choose the net, fit it, keep its best output, export."""

import logging
import os
import warnings
from datetime import UTC, datetime
from pathlib import Path

import torch

from models.bundle import Bundle, BundleError, Manifest, load_bundle
from models.training.archs import ARCHS
from models.training.errors import TrainingError
from models.training.export import export
from models.training.folder_samples import folder_samples
from models.training.loop import Budget, fit, stack, validate
from models.training.simulated import simulated_samples

SIMULATOR = "simulator"
AGREEMENT_CROPS = 16


def train(
    arch_name: str, data: str, out: Path, budget: Budget, seed: int = 0, pitch_px: float | None = None
) -> Bundle:
    """`data` is a folder or `SIMULATOR`. `pitch_px` is the pitch of the mesh in a folder's pictures."""
    if arch_name not in ARCHS:
        raise TrainingError(f"unknown arch {arch_name!r}; choose one of {', '.join(ARCHS)}")
    arch = ARCHS[arch_name]
    _check_destination(out)
    if data == SIMULATOR:
        samples = simulated_samples(arch.task, seed)
    else:
        samples = folder_samples(Path(data), arch.task, pitch_px, seed)

    for name in ("lightning.pytorch", "lightning.fabric", "torch.onnx"):  # banners and advertisements
        logging.getLogger(name).setLevel(logging.ERROR)
    torch.manual_seed(seed)
    net = arch.build(len(samples.classes), samples.pitch_px is not None)
    with warnings.catch_warnings(action="ignore", category=FutureWarning):  # Lightning's use of torch
        steps = fit(net, samples, arch.learning_rate, budget, seed)
    scores = validate(net, samples.validation)
    best = max(range(len(scores)), key=lambda output: scores[output] or 0)
    net.keep_output(best)

    manifest = Manifest(
        arch=arch_name,
        task=arch.task,
        classes=samples.classes,
        input_px=samples.input_px,
        pitch_px=samples.pitch_px,
        scale=samples.scale,
        provenance={
            "data": samples.source,
            "seed": seed,
            "steps": steps,
            "trained_at": datetime.now(UTC).isoformat(timespec="seconds"),
            "torch": str(torch.__version__),
            "validation_metric": "accuracy" if arch.task == "classifier" else "mean_iou",
            "validation_windows": len(samples.validation),
            "validation_by_output": list(scores),
            "validation": scores[best],
        },
    )
    spread = samples.validation[:: max(len(samples.validation) // AGREEMENT_CROPS, 1)]
    return export(net, manifest, stack(spread)[0].numpy(), out)


def _check_destination(out: Path) -> None:
    """Before training, so that an hour of it is not lost to a slip in the path."""
    nearest = next(folder for folder in (out, *out.absolute().parents) if folder.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise TrainingError(f"{out}: cannot write there, since {nearest} is not a writable folder")
    if nearest == out and any(out.iterdir()):
        try:
            load_bundle(out)
        except BundleError as error:
            raise TrainingError(
                f"{out}: holds other files and is not a bundle; give --out a new folder"
            ) from error

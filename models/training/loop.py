"""The one training loop: AdamW on a warm-up and cosine schedule that is fitted to the budget."""

import math
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import lightning
import numpy as np
import torch
from lightning.pytorch.callbacks import RichProgressBar
from torch import Tensor
from torch.nn import functional

from models.training.errors import TrainingError
from models.training.nets.layers import Net, normalise
from models.training.samples import Sample, Samples

BATCH_PIXELS = 32 * 64 * 64
MIN_BATCH = 6  # batch norm needs a few pictures
WARM_UP = 0.04  # of the budget
WEIGHT_DECAY = 0.05
LABEL_SMOOTHING = 0.02


@dataclass(frozen=True, slots=True)
class Budget:
    """`steps`, where given, rules: a seeded run then repeats exactly, whatever the machine's load."""

    minutes: float
    steps: int | None = None

    def spent(self, steps: int, elapsed_s: float) -> float:
        return min(steps / self.steps if self.steps else elapsed_s / (60 * self.minutes), 1.0)


def stack(samples: list[Sample]) -> tuple[Tensor, Tensor]:
    crops, targets = zip(*samples, strict=True)
    return torch.from_numpy(np.stack(crops)[:, None]), torch.from_numpy(np.stack(targets)).long()


def loss_of(logits: Tensor, target: Tensor) -> Tensor:
    """Cross-entropy; for masks also Dice, by picture, so a small defect counts like a large one."""
    if logits.ndim == 2:
        return functional.cross_entropy(logits.float(), target, label_smoothing=LABEL_SMOOTHING)
    logs = logits.contiguous().float().log_softmax(dim=1)
    found, true = 1 - logs[:, 0].exp(), target > 0
    smoothing = 0.002 * target[0].numel()  # lets a clean picture score, too
    dice = (2 * (found * true).sum((1, 2)) + smoothing) / (found.sum((1, 2)) + true.sum((1, 2)) + smoothing)
    return functional.nll_loss(logs, target) + 1 - dice.mean()


class Lesson(lightning.LightningModule):
    def __init__(self, net: Net, learning_rate: float, budget: Budget) -> None:
        super().__init__()
        self.net, self.learning_rate, self.budget = net, learning_rate, budget
        self.started_s = self.spent = 0.0

    def configure_optimizers(self) -> torch.optim.Optimizer:
        groups = [
            {"params": [p for p in self.parameters() if p.ndim > 1], "weight_decay": WEIGHT_DECAY},
            {"params": [p for p in self.parameters() if p.ndim == 1], "weight_decay": 0.0},
        ]
        return torch.optim.AdamW(groups, betas=(0.9, 0.99), fused=True)

    def on_train_start(self) -> None:
        self.started_s = time.monotonic()

    def on_train_batch_start(self, batch: Any, batch_idx: int) -> None:
        self.spent = self.budget.spent(batch_idx + 1, time.monotonic() - self.started_s)
        share = min(self.spent / WARM_UP, (1 + math.cos(math.pi * self.spent)) / 2)
        for group in self.trainer.optimizers[0].param_groups:
            group["lr"] = self.learning_rate * share
        self.trainer.should_stop = self.spent == 1

    def training_step(self, batch: tuple[Tensor, Tensor]) -> Tensor:
        pixels, target = batch
        loss = torch.stack([loss_of(logits, target) for logits in self.net(normalise(pixels))]).mean()
        if not loss.isfinite():
            raise TrainingError(f"training diverged at step {self.global_step}; try another --seed")
        self.log_dict({"loss": loss, "percent": 100 * self.spent}, prog_bar=True, batch_size=len(pixels))
        return loss


def fit(net: Net, samples: Samples, learning_rate: float, budget: Budget, seed: int) -> int:
    """Trains `net` in place, and returns the number of steps that it took."""
    size = max(BATCH_PIXELS // samples.input_px**2, MIN_BATCH)

    def batches() -> Iterator[tuple[Tensor, Tensor]]:
        rng = np.random.default_rng(seed)
        while True:
            yield stack([samples.draw(rng) for _ in range(size)])

    # Where bfloat16 is emulated it is many times slower than float32.
    on_gpu = torch.cuda.is_available()
    bfloat16 = torch.cuda.is_bf16_supported(False) if on_gpu else torch.cpu._is_avx512_bf16_supported()
    trainer = lightning.Trainer(
        accelerator="cuda" if on_gpu else "cpu",
        devices=1,
        precision="bf16-mixed" if bfloat16 else "32-true",
        max_epochs=1,
        logger=False,
        enable_checkpointing=False,
        enable_model_summary=False,
        callbacks=[RichProgressBar(refresh_rate=10)],
    )
    net.to(memory_format=torch.channels_last)
    trainer.fit(Lesson(net, learning_rate, budget), batches())
    return trainer.global_step


@torch.no_grad()
def validate(net: Net, validation: list[Sample]) -> list[float | None]:
    """For each output: accuracy, or the mean IoU of the windows where a defect is true or found, if any."""
    net.eval()
    scores = []
    for start in range(0, len(validation), 16):
        pixels, target = stack(validation[start : start + 16])
        scores.append(torch.stack([_scores(logits, target) for logits in net(normalise(pixels))]))
    means = torch.cat(scores, dim=1).nanmean(dim=1)
    return [None if mean.isnan() else round(mean.item(), 4) for mean in means]


def _scores(logits: Tensor, target: Tensor) -> Tensor:
    if logits.ndim == 2:
        return (logits.argmax(dim=1) == target).float()
    found, true = logits.softmax(dim=1)[:, 0] < 0.5, target > 0
    return (found & true).sum((1, 2)) / (found | true).sum((1, 2))

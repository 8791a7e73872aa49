"""Times stock EfficientNetV2-S in ONNX Runtime on one full frame: what the cascade replaces."""

import json
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import onnxruntime as ort
import torch
from torchvision.models import efficientnet_v2_s

from service.benchmark import SIZE_PX


def time_stock_net(runs=20):
    """On all cores. Its weights are random, which takes the same time as trained ones."""
    frame = torch.rand(1, 3, SIZE_PX[1], SIZE_PX[0])
    with TemporaryDirectory() as folder:
        path = Path(folder, "stock.onnx")
        torch.onnx.export(
            efficientnet_v2_s(num_classes=6).eval(), (frame,), path, input_names=["x"], verbose=False
        )
        session = ort.InferenceSession(path, providers=["CPUExecutionProvider"])
    times_ms = []
    for _ in range(runs + 2):
        started = time.perf_counter()
        session.run(None, {"x": frame.numpy()})
        times_ms.append((time.perf_counter() - started) * 1000)
    warm = times_ms[2:]
    return {"runs": runs, "min": round(min(warm), 1), "p50": round(float(np.median(warm)), 1)}


if __name__ == "__main__":
    print(json.dumps(time_stock_net()))

"""Times stock EfficientNetV2-S on one full frame: what the cascade replaces.

It needs `pip install --no-deps openvino`, which leaves out its telemetry.
"""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

import onnxruntime as ort
import openvino
import torch
from torchvision.models import efficientnet_v2_s

from benchmarks.interfaces import median_ms
from service.benchmark import SIZE_PX


def time_stock_net(runs=8):
    """On all cores. Its weights are random, which takes the same time as trained ones."""
    frame = torch.rand(1, 3, SIZE_PX[1], SIZE_PX[0])
    with TemporaryDirectory() as folder:
        path = Path(folder, "stock.onnx")
        torch.onnx.export(
            efficientnet_v2_s(num_classes=6).eval(), (frame,), path, input_names=["x"], verbose=False
        )
        session = ort.InferenceSession(path, providers=["CPUExecutionProvider"])
        compiled = openvino.Core().compile_model(path, "CPU", {"PERFORMANCE_HINT": "LATENCY"})
    pixels = frame.numpy()
    peers = {"onnxruntime": lambda: session.run(None, {"x": pixels}), "openvino": lambda: compiled([pixels])}
    return {name: median_ms(work, runs) for name, work in peers.items()}


if __name__ == "__main__":
    print(json.dumps(time_stock_net()))

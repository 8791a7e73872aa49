"""Bundles whose right answers are obvious: black is normal, grey is a `stain`, white is a `scratch`."""

import numpy as np
import onnx
from onnxruntime.transformers.float16 import convert_float_to_float16

from models.bundle import Manifest, save_bundle

CLASSES = ("normal", "stain", "scratch")
STAIN, SCRATCH = 128, 255
SIDE = 32
BODIES = {
    "segmenter": "seen = Identity(grey)",
    "classifier": "seen = GlobalMaxPool(grey)",
}


def graph(task, gain=1.0):
    """The nearest of the three levels wins. A `gain` of 0 gives a net that ignores its input."""
    shape, last = (
        ("batch, 3", "Flatten") if task == "classifier" else (f"batch, 3, {SIDE}, {SIDE}", "Identity")
    )
    model = onnx.parser.parse_model(f"""
        <ir_version: 9, opset_import: ["": 18]>
        toy (uint8[batch, 1, {SIDE}, {SIDE}] pixels) => (float[{shape}] probabilities) {{
            grey = Cast<to = 1>(pixels)
            {BODIES[task]}
            offsets = Sub(seen, levels)
            distances = Abs(offsets)
            logits = Mul(distances, gain)
            shaped = {last}(logits)
            probabilities = Softmax<axis = 1>(shaped)
        }}""")
    levels = np.array([0, STAIN, SCRATCH], np.float32).reshape(1, 3, 1, 1)
    for name, value in (("levels", levels), ("gain", np.array(-gain / 16, np.float32))):
        model.graph.initializer.append(onnx.numpy_helper.from_array(value, name))
    for number, node in enumerate(model.graph.node):
        node.name = f"node{number}"
    return model


def toy_bundle(folder, task="segmenter", gain=1.0, gain_fp16=None, **fields):
    fields = {"arch": "toy", "task": task, "classes": CLASSES, "input_px": SIDE, "pitch_px": None} | fields
    half = convert_float_to_float16(graph(task, gain if gain_fp16 is None else gain_fp16), keep_io_types=True)
    return save_bundle(
        folder, Manifest(**fields), graph(task, gain).SerializeToString(), half.SerializeToString()
    )

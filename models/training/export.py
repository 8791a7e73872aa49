"""A trained net to a bundle, which is written only if ONNX Runtime gives torch's answers."""

import copy
import gc
import itertools
import logging
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from models.agreement import differences, disagreement
from models.bundle import BATCH_AXIS, INPUT, OUTPUT, Bundle, Manifest, Task
from models.findings import Pixels
from models.providers import FP16_TOLERANCE, probe_disagreement
from models.sessions import BoundSession, CpuSession, Probabilities, run_all
from models.training.errors import TrainingError
from models.training.halving import full_precision_nodes, halved
from models.training.nets.net import Net

OPSET = 18  # CUDA and TensorRT kernels trail the newest opsets
FP32_TOLERANCE = 1e-3  # the difference in one value that rounding explains
# A cue at its threshold, or a proposal at the cut, falls either way. How much that may change:
FLIPPED_VALUES = 0.05  # the share of all values
FLIPPED_FINDINGS = 0.02  # the share of what the net finds
DITHER = 2  # grey levels

log = logging.getLogger(__name__)


class Served(nn.Module):
    """The net as a bundle runs it: uint8 in, probabilities out."""

    def __init__(self, net: Net) -> None:
        super().__init__()
        self.net = net

    def forward(self, pixels: Tensor) -> Tensor:
        return self.net.answer(pixels)


def export(net: Net, manifest: Manifest, crops: Pixels, out: Path) -> Bundle:
    """The bundle for `out`, not yet saved. `crops` (N×1×S×S) are real inputs to compare on."""
    served = Served(net).to("cpu", memory_format=torch.contiguous_format).eval()  # type: ignore[call-overload]
    crops = _without_ties(manifest.task, crops)
    with torch.no_grad():
        expected = served(torch.from_numpy(crops)).numpy()
    if not np.isfinite(expected).all():
        raise TrainingError("the net's output is not a number; train again with a lower --learning-rate")
    served = _folded(served)
    model = _trace(served, manifest.input_px)
    for axis, size in zip(
        model.graph.output[0].type.tensor_type.shape.dim[1:], expected.shape[1:], strict=True
    ):
        axis.dim_value = size  # a GPU's buffer is sized by it, and the exporter cannot always work it out
    kept = full_precision_nodes(model, served)
    _clear_notes(model)
    draft = Bundle(out, manifest, model.SerializeToString(), halved(model, kept).SerializeToString())

    full = CpuSession(draft)
    check_agreement(manifest.task, run_all(full, crops), expected)
    half = BoundSession(draft, "cpu")
    apart = disagreement(manifest.task, run_all(half, crops), expected)
    if apart <= FP16_TOLERANCE / 4 and probe_disagreement(draft, half, full) <= FP16_TOLERANCE / 2:
        return draft
    draft = replace(draft, graph_fp16=draft.graph)
    check_agreement(manifest.task, run_all(BoundSession(draft, "cpu"), crops), expected)  # in full batches
    log.warning("FP16 changes this net's answers, so a GPU will run it in FP32, which is slower")
    return draft


def check_agreement(task: Task, answers: Probabilities, expected: Probabilities) -> None:
    """A wrong graph changes many values, or, where defects are small, much of what is found."""
    apart, limit = disagreement(task, answers, expected), FP32_TOLERANCE
    changed = float(np.mean(~(differences(task, answers, expected) <= FP32_TOLERANCE)))  # NaN counts
    if task == "segmenter":
        limit = FLIPPED_FINDINGS * max(float(expected[:, 1:].mean()), FP32_TOLERANCE)
    elif task == "detector":
        limit = FLIPPED_FINDINGS
    if not apart <= limit or changed > (FLIPPED_VALUES if task in ("segmenter", "detector") else 0):
        raise TrainingError(
            f"the FP32 ONNX graph differs from torch in {changed:.1%} of its values, by {apart:.2g} on "
            "average, so no bundle was written; install the pinned versions, and run the same command again"
        )


def _without_ties(task: Task, crops: Pixels) -> Pixels:
    """On a flat patch all places score alike, and two runtimes may rightly choose different ones."""
    rng = np.random.default_rng(0)
    if task == "generator":
        return rng.integers(0, 256, crops.shape, np.uint8)
    return np.asarray(np.clip(crops + rng.integers(-DITHER, DITHER + 1, crops.shape), 0, 255), np.uint8)


def _folded(served: Served) -> Served:
    """A copy with batch norms folded in. The exporter would do so too, but only after tracing them slowly."""
    served = copy.deepcopy(served)
    for layers in [module for module in served.modules() if type(module) is nn.Sequential]:
        for place, (first, second) in enumerate(itertools.pairwise(list(layers))):
            if type(first) is nn.Conv2d and type(second) is nn.BatchNorm2d and second.track_running_stats:
                layers[place], layers[place + 1] = nn.utils.fuse_conv_bn_eval(first, second), nn.Identity()
    return served


def _trace(served: Served, side_px: int) -> onnx.ModelProto:
    gc.freeze()  # or a tenth of the time goes on sweeping objects that torch's import made
    # The warnings are torch's, about its own insides.
    with warnings.catch_warnings(action="ignore", category=FutureWarning):
        program = torch.onnx.export(
            served,
            (torch.zeros(2, 1, side_px, side_px, dtype=torch.uint8),),
            input_names=[INPUT],
            output_names=[OUTPUT],
            dynamic_shapes=({0: BATCH_AXIS},),
            opset_version=OPSET,
            dynamo=True,
            verbose=False,
        )
    assert program is not None
    model: onnx.ModelProto = program.model_proto
    return model


def _clear_notes(model: onnx.ModelProto) -> None:
    """The exporter notes each node's source file, which would put this machine's paths in the bundle."""
    graph = model.graph
    for part in (graph, *graph.node, *graph.value_info, *graph.input, *graph.output, *graph.initializer):
        part.ClearField("metadata_props")

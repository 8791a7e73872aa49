"""One net in ONNX Runtime, on one provider. A process that opens no net does not load the library."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from models.bundle import BATCH_AXIS, INPUT, OUTPUT, Bundle
from models.cores import spare_threads
from models.findings import Inspection, Pixels

Probabilities = NDArray[np.float32]

ORT_NAMES = {
    "cpu": "CPUExecutionProvider",
    "cuda": "CUDAExecutionProvider",
    "tensorrt": "TensorrtExecutionProvider",
}
CPU_BATCH_PIXELS = 8 * 64 * 64  # larger batches fall out of the cache and run slower
GPU_BATCH_PIXELS = 32 * 64 * 64


class InferenceError(Exception):
    """A net cannot run on the provider that was asked for, or its answers cannot be trusted."""

    gauged: Inspection | None = None  # the frame's verdict, where it does not rest on the nets


class NotANumber(InferenceError):
    """One input has overflowed a net. Others may not, and a new process would mend nothing."""


class CpuSession:
    """The FP32 or INT8 graph. Batches are as small as the job: on a CPU padding costs its full price."""

    def __init__(self, bundle: Bundle) -> None:
        self.batch = max(1, CPU_BATCH_PIXELS // bundle.input_px**2)
        self._session = _open(bundle.graph, "cpu", [ORT_NAMES["cpu"]], _options())

    def run(self, crops: Pixels) -> Probabilities:
        return np.asarray(self._session.run([OUTPUT], {INPUT: crops})[0])


class BoundSession:
    """The FP16 graph at one fixed shape, bound to buffers that never move, as a CUDA graph requires."""

    def __init__(self, bundle: Bundle, provider: str) -> None:
        import onnxruntime as ort

        side = bundle.input_px
        self.batch = max(4, GPU_BATCH_PIXELS // side**2)
        options = _options()
        options.add_free_dimension_override_by_name(BATCH_AXIS, self.batch)
        self._session = _open(bundle.graph_fp16, provider, _providers(bundle, provider), options)

        device = "cpu" if provider == "cpu" else "cuda"
        output_shape = [self.batch, *self._session.get_outputs()[0].shape[1:]]
        self._padded = np.zeros((self.batch, 1, side, side), np.uint8)
        self._input = ort.OrtValue.ortvalue_from_shape_and_type(self._padded.shape, np.uint8, device, 0)
        self._output = ort.OrtValue.ortvalue_from_shape_and_type(output_shape, np.float32, device, 0)
        self._binding = self._session.io_binding()
        self._binding.bind_ortvalue_input(INPUT, self._input)
        self._binding.bind_ortvalue_output(OUTPUT, self._output)

    def run(self, crops: Pixels) -> Probabilities:
        self._padded[: len(crops)] = crops
        self._input.update_inplace(self._padded)
        self._binding.synchronize_inputs()
        self._session.run_with_iobinding(self._binding)
        self._binding.synchronize_outputs()
        return np.array(self._output.numpy()[: len(crops)])  # a copy: the next run overwrites the buffer


Session = CpuSession | BoundSession


def run_all(session: Session, crops: Pixels) -> Probabilities:
    """Any number of crops, in the session's batches."""
    starts = range(0, len(crops), session.batch)
    answers = [session.run(crops[start : start + session.batch]) for start in starts]
    return answers[0] if len(answers) == 1 else np.concatenate(answers)  # which would copy even one


def _options() -> Any:
    import onnxruntime as ort

    options = ort.SessionOptions()
    options.log_severity_level = 3  # errors only
    options.intra_op_num_threads = spare_threads()
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return options


def _providers(bundle: Bundle, provider: str) -> list[Any]:
    import onnxruntime as ort

    if provider == "cpu":
        return [ORT_NAMES["cpu"]]
    if provider == "cuda":
        # A CUDA graph replays fixed work, and a detector's choice of proposals may wait on the host.
        return [(ORT_NAMES["cuda"], {"enable_cuda_graph": "0" if bundle.task == "detector" else "1"})]
    # Building an engine takes minutes, and a restart must not.
    engines = Path.home() / ".cache" / "wiresight" / "tensorrt" / f"{bundle.version}-{ort.__version__}"
    engines.mkdir(parents=True, exist_ok=True)
    settings = {
        "trt_fp16_enable": True,
        "trt_engine_cache_enable": True,
        "trt_engine_cache_path": str(engines),
    }
    return [(ORT_NAMES["tensorrt"], settings), ORT_NAMES["cuda"]]


def _open(graph: bytes, provider: str, providers: list[Any], options: Any) -> Any:
    import onnxruntime as ort

    # `enable_fallback` covers errors at creation and at run time. A provider whose libraries do not
    # load raises neither: it is just left out of the session.
    session = ort.InferenceSession(graph, options, providers, enable_fallback=False)
    session.disable_fallback()  # older releases ignore the argument
    if session.get_providers()[0] != ORT_NAMES[provider]:
        raise InferenceError(f"ONNX Runtime did not load {ORT_NAMES[provider]}")
    return session

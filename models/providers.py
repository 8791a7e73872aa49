"""Chooses where the nets run, and proves that they give right answers there before they are used."""

import contextlib
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from models.agreement import disagreement
from models.bundle import Bundle, BundleError
from models.findings import Pixels
from models.sessions import (
    BoundSession,
    CpuSession,
    InferenceError,
    NotANumber,
    Probabilities,
    Session,
    run_all,
)

PROVIDERS = ("auto", "cuda", "tensorrt", "cpu")
PCI_DEVICES = Path("/sys/bus/pci/devices")
PCI_NVIDIA, PCI_DISPLAY_CLASS = "0x10de", "0x03"
FP16_TOLERANCE = 0.02  # the `disagreement` with the CPU's graph
REMEDIES = {
    "cuda": "check `nvidia-smi` and install the extra `cuda`",
    "tensorrt": "check `nvidia-smi`, install the extra `cuda` and put TensorRT on the library path",
}


def nvidia_card_present() -> bool:
    """The PCI bus shows a card that has no driver; `nvidia-smi` shows one under Windows."""
    return shutil.which("nvidia-smi") is not None or any(
        vendor.read_text().strip() == PCI_NVIDIA
        and vendor.with_name("class").read_text().startswith(PCI_DISPLAY_CLASS)
        for vendor in PCI_DEVICES.glob("*/vendor")
    )


def open_sessions(
    bundles: Sequence[Bundle], provider: str
) -> tuple[dict[str, Session], str, tuple[str, ...]]:
    """Warm, tested sessions by bundle version; the provider in use; and warnings for the status."""
    if provider not in PROVIDERS:
        raise InferenceError(f"unknown provider {provider!r}; choose one of {', '.join(PROVIDERS)}")
    on_cpu: dict[str, Session] = {bundle.version: _open_on_cpu(bundle) for bundle in bundles}
    if provider == "cpu" or (provider == "auto" and not nvidia_card_present()):
        return on_cpu, "cpu", ()
    import onnxruntime as ort

    gpu = "cuda" if provider == "auto" else provider
    try:
        with contextlib.redirect_stdout(sys.stderr):  # it prints, and standard output may be JSON
            ort.preload_dlls()
        on_gpu: dict[str, Session] = {bundle.version: BoundSession(bundle, gpu) for bundle in bundles}
        for bundle in bundles:
            self_test(bundle, on_gpu[bundle.version], on_cpu[bundle.version])
    except Exception as error:  # ONNX Runtime's errors share no narrower base
        problem = f"{gpu} cannot be used ({str(error).strip()}); {REMEDIES[gpu]}"
        if provider == "auto":
            return on_cpu, "cpu", (f"An NVIDIA card is present but the nets run on the CPU: {problem}",)
        raise InferenceError(f'{problem}, or choose the provider "cpu"') from error
    return on_gpu, gpu, ()


def checked_run(bundle: Bundle, session: Session, crops: Pixels) -> Probabilities:
    probabilities = run_all(session, crops)
    if not np.isfinite(probabilities).all():
        raise NotANumber(f"{bundle.path}: the net's output is not a number; train it again")
    return probabilities


def self_test(bundle: Bundle, session: Session, reference: Session) -> None:
    """Also the warm-up. A CUDA graph is captured in the first runs, so both inputs go through twice."""
    inputs = _probes(bundle)
    first, second = [checked_run(bundle, session, probe) for probe in inputs * 2][2:]
    if np.array_equal(first, second):
        raise InferenceError(f"{bundle.path}: self-test failed: two different inputs gave the same output")
    for probe, answer in zip(inputs, (first, second), strict=True):
        if disagreement(bundle.task, answer, reference.run(probe)) > FP16_TOLERANCE:
            raise InferenceError(f"{bundle.path}: self-test failed: the output differs from the CPU's")


def probe_disagreement(bundle: Bundle, session: Session, reference: Session) -> float:
    """What `self_test` would measure, at its worst."""
    inputs = np.concatenate(_probes(bundle))
    pairs = zip(run_all(session, inputs), run_all(reference, inputs), strict=True)
    return float(np.max([disagreement(bundle.task, one[None], other[None]) for one, other in pairs]))


def _probes(bundle: Bundle) -> list[Pixels]:
    """A lattice without one warp wire, and a darker one without one weft wire.

    A detector gets blotches: on a lattice its proposals tie, and rounding would choose among them.
    """
    side_px = bundle.input_px
    if bundle.task in ("detector", "generator"):
        rng = np.random.default_rng(0)
        grids = 4, 16, side_px
        blotches = [
            level * np.mean([cv2.resize(rng.random((n, n)), (side_px, side_px)) for n in grids], axis=0)
            for level in (255, 100)
        ]
        return [picture.astype(np.uint8)[None, None] for picture in blotches]
    along = np.arange(side_px)
    wires = along % 8 < 2
    lattice = wires[:, None] | (wires & (along // 8 != side_px // 16))
    return [
        np.where(m, level, 30).astype(np.uint8)[None, None] for m, level in ((lattice, 220), (lattice.T, 150))
    ]


def _open_on_cpu(bundle: Bundle) -> Session:
    side, classes = bundle.input_px, len(bundle.classes)
    try:
        session = CpuSession(bundle)
        shape = session.run(_probes(bundle)[0]).shape
    except Exception as error:  # as above
        raise BundleError(f"{bundle.path}: ONNX Runtime cannot run this graph: {error}") from error
    proposals = shape[1] if len(shape) == 4 and shape[1] else "K"
    shapes = {"classifier": (1, classes), "detector": (1, proposals, classes - 1, 5)}
    expected = shapes.get(bundle.task, (1, classes, side, side))
    if shape != expected:
        raise BundleError(f"{bundle.path}: the graph's output is {shape}, the manifest implies {expected}")
    self_test(bundle, session, session)
    return session

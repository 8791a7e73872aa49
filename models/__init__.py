"""Pixels to findings: recipe, gauge, ONNX runtime and the cascade."""

import os

# ONNX Runtime reports its use to Microsoft unless this is set before it loads.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

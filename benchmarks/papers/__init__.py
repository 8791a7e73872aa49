"""Trains and scores every model of docs/performance.md."""

import models  # noqa: F401  (turns ONNX Runtime's telemetry off before it loads)

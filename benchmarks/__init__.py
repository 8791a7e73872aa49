import models  # noqa: F401 - turns off the telemetry of ONNX Runtime before a benchmark loads it

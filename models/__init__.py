"""Pixels to findings: recipe, gauge, ONNX runtime and the cascade."""

"""The anomaly stage for mesh that the gauge measures. It needs no teaching."""

from models.anomaly.mesh.stage import begin_on_mesh

__all__ = ["begin_on_mesh"]

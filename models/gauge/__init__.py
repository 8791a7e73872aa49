"""The gauge: measures every aperture of a square lattice, with no training."""

from models.gauge.reading import gauge, gauge_light
from models.gauge.wire_shapes import warm_gauge

__all__ = ["gauge", "gauge_light", "warm_gauge"]

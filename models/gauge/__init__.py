"""The gauge: measures every aperture of a square lattice, with no training."""

from models.gauge.reading import Survey, gauge_light, survey
from models.gauge.wire_shapes import warm_gauge

__all__ = ["Survey", "gauge_light", "survey", "warm_gauge"]

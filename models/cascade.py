"""Interface only, until the gauge lands."""

from models.findings import Inspection, Pixels
from models.recipe import Recipe


class Cascade:
    """Loads, warms up and self-tests the recipe's nets. One thread uses an instance."""

    def __init__(self, recipe: Recipe, provider: str = "auto") -> None:
        self.recipe = recipe
        self.provider = "cpu"  # the one in use
        self.warnings: tuple[str, ...] = ()
        self.model_version = ""

    def inspect(self, pixels: Pixels) -> Inspection:
        return Inspection("uninspectable", 10.0, reason="no_mesh")

    def close(self) -> None:
        """Ends the inference thread."""

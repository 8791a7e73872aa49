"""What the API sees of the running line."""

from dataclasses import dataclass
from typing import Protocol

from models.findings import Inspection, Pixels
from models.recipe import Recipe
from service.line.tally import Tally
from service.records import RollDetails
from service.status import Status


class LineUnavailable(Exception):
    """The line cannot do this now; the message says why. The API answers 503."""


class RecipeRefused(Exception):
    """The line goes on with the recipe that it has; the message says why. The API answers 422."""


@dataclass(frozen=True, slots=True)
class Scene:
    inspection: Inspection
    mm_per_px: float
    travel_mm: float | None  # signed, from some earlier place; None while the motion cannot be followed
    glance: bool  # taken between two encoder steps


@dataclass(frozen=True, slots=True)
class Sight:
    """A frame as the line handed it to the cascade: upright, its light not yet evened out."""

    pixels: Pixels
    scene: Scene

    @property
    def view_mm(self) -> float:
        return len(self.pixels) * self.scene.mm_per_px


@dataclass(frozen=True, slots=True)
class Still:
    """A frame for people to look at."""

    sight: Sight
    roll_id: int
    along_mm: float  # its top edge
    taken_s: float  # time.monotonic()


class Line(Protocol):
    """Called from the API's threads. It makes one call of each kind at a time, but for the first three."""

    def status(self) -> Status:
        """Never waits."""

    def tally(self) -> Tally:
        """The latest counts and stage times. Never waits."""

    def look(self, timeout_s: float, lane: int = 0) -> Sight | None:
        """The next frame that gets a verdict, whichever that is; None if none does in time.

        `lane` is a camera's place in the station's file.
        """

    def latest(self, lane: int = 0) -> Still | None:
        """The last frame that got a verdict, however old; None if there is none since the last call."""

    def change_recipe(self, recipe: Recipe) -> None:
        """Loads its nets beside the running ones, and returns once frames go through them.

        Raises `RecipeRefused` or `LineUnavailable`, and then nothing has changed. If the inspection
        process is down, its next start takes the recipe, and this returns at once.
        """

    def inspect(self, pixels: Pixels) -> Inspection:
        """Inspects an upload with the running recipe and records nothing. Raises `LineUnavailable`."""

    def switch_roll(self, details: RollDetails, actor: str) -> int:
        """Ends the open roll's books, opens the next roll and returns its id. Raises `LineUnavailable`."""

    def clear_stop(self, actor: str) -> None:
        """Withdraws the stop request, if one stands. Raises `StoreError`."""

    def settle(self) -> None:
        """Returns once closed rolls' books are final and the open one's fresh. Raises `LineUnavailable`."""

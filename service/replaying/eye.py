"""A recipe's cascade for whole frames, and for crops, which have lost their place in the view."""

from contextlib import ExitStack, closing

from models.calibration.optics import PLAIN, Optics
from models.cascade import Cascade
from models.findings import Pixels
from models.recipe import Recipe
from service.line.mounting import recipe_for
from service.records import Span
from service.replaying.archive import Kind
from service.replaying.sight import Sight
from service.station import Station

WHOLE_WIDTH_PCT = (0.0, 100.0)


class Eye:
    """`stack` closes it."""

    def __init__(self, recipe: Recipe, provider: str, optics: Optics, stack: ExitStack) -> None:
        self._optics, self.across_pct = optics, WHOLE_WIDTH_PCT
        self.cascade = self._for_crops = stack.enter_context(closing(Cascade(recipe, provider)))
        taught = recipe.taught
        if (
            recipe.anomaly.enabled
            and taught
            and taught.texture
            and taught.texture.across_pct != WHOLE_WIDTH_PCT
        ):
            self.across_pct = taught.texture.across_pct
            texture = taught.texture.model_copy(update={"across_pct": WHOLE_WIDTH_PCT})
            wide = recipe.model_copy(update={"taught": taught.model_copy(update={"texture": texture})})
            self._for_crops = stack.enter_context(closing(Cascade(wide, provider)))

    def in_place(self, sight: Sight, across_mm: Span, view_mm: Span) -> Sight:
        """A crop's defect is not found where it lay wholly beside `across_pct`, unless by the gauge."""
        left_mm, right_mm = (view_mm[0] + (view_mm[1] - view_mm[0]) * pct / 100 for pct in self.across_pct)
        beside = across_mm[1] < left_mm or across_mm[0] > right_mm
        return Sight(None) if beside and sight.defect and not sight.defect.gauge_label else sight

    def cascade_for(self, picture: Pixels, kind: Kind, view: Station | None = None) -> Cascade:
        """`view` is the one of several cameras that took the picture."""
        cascade, optics = self.cascade if kind == "good" else self._for_crops, self._optics
        if view:
            cascade, optics = cascade.seen_through(recipe_for(view, cascade.recipe), PLAIN), view.optics
        cascade.optics = optics if optics.fits(picture.shape) else PLAIN
        return cascade

"""A station's cameras over the roll: their scales, their places, and how their views meet."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from models.recipe import Recipe
from service.roll.mount import Mount
from service.station import QUARTER_TURNS, Station

OVERLAP_PITCHES = 3  # the gauge can miss a defect that a frame's border cuts
STACKED_MM = 2.0  # views whose left edges lie this close, and yet apart, were given in metres
LEAST_MESH_PCT = 2.0  # of a view: the roll's edge may lie anywhere in an outer one


@dataclass(frozen=True, slots=True)
class Seam:
    left: str
    right: str
    from_mm: float  # where the right view begins
    overlap_mm: float  # negative: a strip that no camera sees

    def problem(self, recipe: Recipe) -> str | None:
        needed_mm = OVERLAP_PITCHES * recipe.mesh.warp_pitch_mm if recipe.mesh else 0.0
        both = f"cameras {self.left} and {self.right}"
        if self.overlap_mm < 0:
            return (
                f"{both} leave the strip from {self.from_mm + self.overlap_mm:.1f} to {self.from_mm:.1f} mm "
                "unseen, so no roll can pass; move them closer, or correct across_mm"
            )
        if self.overlap_mm < needed_mm:
            return (
                f"{both} overlap by {self.overlap_mm:.1f} mm, and a defect that both borders cut can be "
                f"missed; let them share {needed_mm:.1f} mm or more"
            )
        return None


def recipe_for(view: Station, recipe: Recipe) -> Recipe:
    """As one of several cameras runs it. Records name the station's recipe, not this one."""
    least_pct = min(recipe.limits.min_mesh_pct, LEAST_MESH_PCT)
    limits = recipe.limits.model_copy(update={"min_mesh_pct": least_pct})
    return recipe.model_copy(update={"mm_per_px": view.mm_per_px or recipe.mm_per_px, "limits": limits})


def mounts(station: Station, recipe: Recipe) -> tuple[Mount, ...]:
    """Empty without [[cameras]]. The position is that of the view furthest downstream."""
    first_mm = min((camera.along_mm for camera in station.cameras), default=0.0)
    found = []
    for camera, view in zip(station.cameras, station.views, strict=False):
        mm_per_px, size_px = view.mm_per_px or recipe.mm_per_px, view.size_px or view.camera_optics.size_px
        width_mm = size_px[QUARTER_TURNS[view.mesh_moves] % 2] * mm_per_px if size_px else None
        place = camera.across_mm, camera.along_mm - first_mm
        found.append(Mount(camera.name, *place, width_mm, mm_per_px, view.optics))
    return tuple(found)


def seams(placed: Sequence[Mount]) -> Iterator[Seam]:
    """From left to right. A view of unknown width counts as a full Mako frame."""
    reach: Mount | None = None
    for mount in sorted(placed, key=lambda mount: mount.across_mm):
        if reach:
            yield Seam(reach.name, mount.name, mount.across_mm, reach.right_mm - mount.across_mm)
        reach = mount if reach is None or mount.right_mm > reach.right_mm else reach


def warnings(placed: Sequence[Mount], recipe: Recipe) -> list[str]:
    found = [problem for seam in seams(placed) if (problem := seam.problem(recipe))]
    lefts_mm = [mount.across_mm for mount in placed]
    if lefts_mm and 0 < max(lefts_mm) - min(lefts_mm) < STACKED_MM:
        found.append("the cameras' offsets lay all views on one strip; give across_mm in millimetres")
    return found

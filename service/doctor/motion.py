"""Whether frames overlap and are sharp at the line's speed."""

import math

from models.recipe import Recipe
from service.doctor.check import Check, Outcome
from service.doctor.sight import Sight
from service.line.mounting import OVERLAP_PITCHES
from service.settings.position import MM_PER_S, Image, Speed, Trigger
from service.station import Folder, Station

SMEAR_PX = 1.0
USUAL_M_PER_MIN = 0.4


def top_speed_m_per_min(station: Station) -> float:
    """An encoder's settings do not tell it."""
    if isinstance(station.position, Speed):
        return station.position.m_per_min
    return station.position.max_m_per_min if isinstance(station.position, Image) else USUAL_M_PER_MIN


def needed_fps(station: Station, sight: Sight, m_per_min: float) -> float | None:
    """The rate that inspection must keep up with. A replay waits."""
    if isinstance(station.source, Folder):
        return None
    if isinstance(station.position, Trigger) and not station.source.fps:
        return m_per_min * MM_PER_S / station.position.mm_per_frame
    return station.source.fps or sight.max_fps


def overlap(station: Station, recipe: Recipe, sight: Sight, m_per_min: float) -> Check:
    max_fps = sight.max_fps
    view_mm = sight.size_px[station.mesh_moves in ("up", "down")] * recipe.mm_per_px
    needed_mm = OVERLAP_PITCHES * recipe.mesh.weft_pitch_mm if recipe.mesh else 0.0
    longest_mm, mm_per_s = view_mm - needed_mm, m_per_min * MM_PER_S
    if longest_mm < 0.1:
        found = f"the view is {view_mm:.1f} mm long, and frames must share {needed_mm:.1f} mm"
        return Check("overlap", "fail", found, "Enlarge source.region_px, or move the camera further away")
    if isinstance(station.position, Trigger):
        step_mm = station.position.mm_per_frame
        if max_fps and mm_per_s / step_mm > max_fps:
            found = (
                f"at {m_per_min:g} m/min the encoder gives {mm_per_s / step_mm:.1f} pulses a second, "
                f"and the camera ignores those over {max_fps:.1f}"
            )
            least_mm = math.ceil(100 * mm_per_s / max_fps) / 100
            fix = f"Set the encoder's divider and position.mm_per_frame to {least_mm:g} or more"
            return Check("overlap", "fail", found, fix)
        most_mm = math.floor(10 * longest_mm) / 10
        fix = f"Set the encoder's divider and position.mm_per_frame to {most_mm:g} or less"
    elif fps := station.source.fps or max_fps:
        step_mm = mm_per_s / fps
        fix = f"Set source.fps to {math.ceil(mm_per_s / longest_mm)} or more, or slow the line"
    else:
        return Check("overlap", "skip", "the frame rate is not known")
    found = (
        f"a {view_mm:.1f} mm view{' (a full Mako frame is assumed)' * sight.assumed} every {step_mm:.3g} mm"
    )
    if step_mm > view_mm:
        return Check("overlap", "fail", f"{found} leaves {step_mm - view_mm:.1f} mm unseen", fix)
    found += f" overlaps by {view_mm - step_mm:.1f} mm"
    if step_mm > longest_mm:
        return Check("overlap", "fail", f"{found}; three pitches are {needed_mm:.1f} mm", fix)
    return Check("overlap", "ok", found)


def blur(recipe: Recipe, exposure_us: float | None, m_per_min: float) -> Check:
    if not exposure_us:
        return Check("motion_blur", "skip", "the exposure is not known", "Set source.exposure_us")
    smear_mm = m_per_min * MM_PER_S * exposure_us / 1e6
    smear_px = smear_mm / recipe.mm_per_px
    found = f"at {m_per_min:g} m/min the mesh moves {smear_px:.2g} px in {exposure_us:g} µs"
    if smear_px <= SMEAR_PX:
        limit = m_per_min * SMEAR_PX / smear_px
        return Check("motion_blur", "ok", f"{found}; it would be one pixel at {limit:.3g} m/min")
    outcome: Outcome = "warn"
    # An even smear has a standard deviation of its length over √12.
    if recipe.mesh and smear_mm / math.sqrt(12) > recipe.limits.blur_pct / 100 * recipe.mesh.weft_pitch_mm:
        outcome, found = "fail", f"{found}, which is over limits.blur_pct"
    longest_us = math.floor(exposure_us * SMEAR_PX / smear_px)
    return Check(
        "motion_blur", outcome, found, f"Set source.exposure_us = {longest_us} or less, and add light"
    )

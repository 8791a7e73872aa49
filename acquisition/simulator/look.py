"""How mesh appears: the wire's finish, the light, the lens and the sensor."""

import math
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

HIGHLIGHTS = ("ridge", "twin", "offset")


@dataclass(frozen=True, slots=True)
class Look:
    """Brightness is a share of the sensor's full scale, before gamma."""

    mm_per_px: float = 0.086  # at the image's centre
    light: Literal["front", "back"] = "front"

    skew_deg: float = 0.0  # turns the whole picture clockwise
    shear_deg: float = 0.0  # turns only the weft, on top of that
    distortion: float = 0.0  # how far a full frame's corner moves outward, as a share; barrel is negative
    blur_px: float = 0.7  # standard deviation

    wire_level: float = 0.8  # the brightest line of a knuckle, under front light
    belt_level: float = 0.05
    belt_texture: float = 0.15  # as a share of the belt's level
    backlight_level: float = 0.92  # above 1 the apertures saturate
    silhouette_level: float = 0.05  # wire under back light
    roundness: float = 0.6  # 0 shades a wire like a flat ribbon, 1 like a matte cylinder
    gloss: float = 0.45  # the highlight's share of a knuckle's brightness
    gloss_width: float = 0.35  # in wire radii
    highlight: Literal["ridge", "twin", "offset"] = "ridge"  # ring light, wide ring, light from one side
    crimp: float = 0.4  # how much dimmer slopes and valleys are than knuckles
    knuckle: float = 2.0  # higher makes the bright part shorter
    shadow: float = 0.3  # cast on the lower wire at a crossing
    weft_level: float = 1.0  # relative to the warp
    wire_spread: float = 0.08  # of brightness from wire to wire, and half as much along a wire

    falloff: float = 0.2  # light lost in the corners
    gradient: tuple[float, float] = (0.0, 0.0)  # light gained at the right and at the bottom edge
    dust_per_cm2: float = 0.05
    shot_noise: float = 2.5  # grey levels at full scale
    read_noise: float = 1.0  # grey levels
    gamma: float = 1.0  # grey = light ** gamma

    def __post_init__(self) -> None:
        if not 0 < self.mm_per_px < math.inf:
            raise ValueError(f"mm_per_px = {self.mm_per_px:g} must be above 0")
        if self.light not in ("front", "back"):
            raise ValueError(f"light = {self.light!r} must be 'front' or 'back'")
        if self.highlight not in HIGHLIGHTS:
            raise ValueError(f"highlight = {self.highlight!r} must be one of {', '.join(HIGHLIGHTS)}")
        if not (
            abs(self.skew_deg) <= 20
            and abs(self.skew_deg + self.shear_deg) <= 20
            and abs(self.distortion) <= 0.06
        ):
            raise ValueError("warp and weft must lie within 20° of their axes, and distortion within ±0.06")

    @classmethod
    def random(
        cls,
        rng: np.random.Generator,
        mm_per_px: float = 0.086,
        held_out: bool = False,
        pitch_mm: float = 2.54,
    ) -> Self:
        """A look in which mesh of this pitch is inspectable. Warp and weft lie within 5° of their axes.

        Held-out looks have twin highlights and a gamma of 0.72 to 0.8 or 1.1 to 1.18. No other draw has
        either, so a net trained on the rest has never seen them.
        """
        between = rng.uniform

        def often(share: float, value: float) -> float:
            return value if rng.random() < share else 0.0

        skew_deg = often(0.9, rng.triangular(-5, 0, 5))
        wire_level = between(0.45, 1.15)
        gloss, crimp = often(0.8, between(0.1, 0.75)), often(0.9, between(0.05, 0.65))
        dimmest = wire_level * (1 - gloss) * (1 - crimp)
        look = cls(
            mm_per_px=mm_per_px,
            light="back" if rng.random() < 0.3 else "front",
            skew_deg=skew_deg,
            shear_deg=float(np.clip(skew_deg + often(0.5, rng.triangular(-5, 0, 5)), -5, 5)) - skew_deg,
            distortion=often(0.8, between(-0.02, 0.01)),
            blur_px=max(0.3, rng.triangular(0.01, 0.02, 0.05) * pitch_mm / mm_per_px),
            wire_level=wire_level,
            belt_level=between(0.05, 0.45) * min(dimmest, 0.55),  # wire always stands out from the belt
            belt_texture=often(0.8, between(0, 0.35)),
            backlight_level=between(0.55, 1.3),
            silhouette_level=between(0.01, 0.2),
            roundness=often(0.85, between(0.1, 1)),
            gloss=gloss,
            gloss_width=between(0.2, 0.65),
            highlight="offset" if rng.random() < 0.3 else "ridge",
            crimp=crimp,
            knuckle=2 ** between(-0.5, 2.5),
            shadow=often(0.7, between(0, 0.55)),
            weft_level=1.25 ** rng.triangular(-1, 0, 1),
            wire_spread=between(0, 0.18),
            falloff=between(0, 0.45),
            gradient=(rng.triangular(-0.2, 0, 0.2), rng.triangular(-0.2, 0, 0.2)),
            dust_per_cm2=often(0.7, 10 ** between(-1.5, 0.2)) * (2.54 / pitch_mm) ** 2,
            shot_noise=between(0.5, 6),
            read_noise=rng.triangular(0.3, 1, 5),
            gamma=float(rng.choice([1, between(0.5, 0.7), between(0.82, 1.08), between(1.2, 1.3)])),
        )
        if not held_out:
            return look
        return replace(
            look, highlight="twin", gamma=float(rng.choice([between(0.72, 0.8), between(1.1, 1.18)]))
        )

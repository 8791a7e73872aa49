"""A second renderer that shares nothing with the simulator, so the gauge and nets cannot fit one's quirks.

Each wire is a row in a table of (position, from, to), and is drawn on its own. All lengths are pixels.
"""

from dataclasses import dataclass, field

import cv2
import numpy as np

from tests.drawn_flaws import SIZES_MM, Flaw

MM_PER_PX = 0.086


@dataclass
class Drawing:
    size: tuple = (1024, 640)
    pitch: tuple = (2.54 / MM_PER_PX, 2.54 / MM_PER_PX)
    wire: float = 0.5 / MM_PER_PX
    light: str = "front"
    skew_deg: float = 0.0
    bulge: float = 0.0  # at the corners
    blur: float = 0.8
    noise: float = 2.0
    falloff: float = 0.2
    gain: float = 1.0
    belt: float = 20.0
    roundness: float = 0.6  # how much darker a wire's flanks are
    glint: float = 0.3
    crimp: float = 0.25
    jitter: float = 0.01
    specks: int = 10
    edges: tuple = (-np.inf, np.inf)
    seed: int = 0
    wires: list = field(init=False)
    flaw: Flaw | None = field(init=False, default=None)
    shown: np.ndarray = field(init=False)  # where the flaw is in the last `pixels()`

    def __post_init__(self):
        self.rng = np.random.default_rng(self.seed)
        self.wires = []
        for pitch, length in zip(self.pitch, self.size, strict=True):
            places = np.arange(-0.2 * max(self.size), length + 0.2 * max(self.size), pitch)
            places += self.rng.uniform(0, pitch) + self.rng.normal(0, self.jitter * pitch, len(places))
            self.wires.append([[place, -np.inf, np.inf, number] for number, place in enumerate(places)])
        self.wires[0] = [wire for wire in self.wires[0] if self.edges[0] < wire[0] < self.edges[1]]
        for weft in self.wires[1]:
            weft[1:3] = self.wires[0][0][0] - 0.5 * self.pitch[0], self.wires[0][-1][0] + 0.5 * self.pitch[0]

    @classmethod
    def varied(cls, seed, **fixed):
        rng = np.random.default_rng([seed, 1])
        light = fixed.get("light", rng.choice(["front", "back"]))
        drawn = {
            "light": light,
            "skew_deg": rng.uniform(-5, 5),
            "bulge": rng.uniform(-0.015, 0.01),
            "blur": rng.uniform(0.5, 1.3),
            "noise": rng.uniform(1, 5),
            "falloff": rng.uniform(0, 0.45),
            "gain": rng.uniform(0.6, 1.2 if light == "front" else 1.6),
            "belt": rng.uniform(8, 40),
            "roundness": rng.uniform(0, 0.8),
            "glint": rng.uniform(0, 0.6),
            "crimp": rng.uniform(0, 0.45),
        }
        return cls(**drawn | fixed, seed=seed)

    def cut(self, family, low, high, start, end):
        """Takes out the wires that lie between `low` and `high`, from `start` to `end` along them."""
        for wire in [w for w in self.wires[family] if low <= w[0] < high and w[1] < end and start < w[2]]:
            self.wires[family].append([wire[0], max(end, wire[1]), wire[2], wire[3]])
            wire[2] = min(start, wire[2])

    def add(self, label, x, y, length=np.inf, wires=1):
        """A defect around a point. `wires` is how many are missing or extra, or a hole's side in wires."""
        if label == "hole":
            dx, dy = (wires * pitch / 2 for pitch in self.pitch)
            x, y = (
                self._nearest(f, at) + (wires % 2 == 0) * self.pitch[f] / 2 for f, at in enumerate((x, y))
            )
            self.cut(0, x - dx, x + dx, y - dy - 0.3 * self.pitch[1], y + dy + 0.3 * self.pitch[1])
            self.cut(1, y - dy, y + dy, x - dx - 0.3 * self.pitch[0], x + dx + 0.3 * self.pitch[0])
            return self
        family = int(label.endswith("weft"))
        place, middle = (y, x) if family else (x, y)
        place, pitch = self._nearest(family, place), self.pitch[family]
        start, end = middle - length / 2, middle + length / 2
        if label.startswith("missing"):
            self.cut(family, place - pitch / 2, place + (wires - 0.5) * pitch, start, end)
        else:
            if family:
                start, end = max(start, self.wires[1][0][1]), min(end, self.wires[1][0][2])
            self.wires[family] += [[place + (n + 0.5) * pitch, start, end, n] for n in range(wires)]
        return self

    def spoil(self, kind, x, y):
        """One defect outside the five classes, of 1 mm or more, near a point and wholly in view."""
        rng = np.random.default_rng([self.seed, 2])
        family, most = int(rng.integers(2)), 0.45 * min(self.size)
        pitch, cells = self.pitch[1 - family], 1
        if kind == "bent_wire":
            cells = int(rng.integers(1, 4))
            size = cells * pitch
        else:
            low, high = np.divide(SIZES_MM.get(kind, (1, 0.9 * (pitch - self.wire) * MM_PER_PX)), MM_PER_PX)
            size = low * max(1, min(high, most) / low) ** rng.random()
        inset = np.minimum(0.6 * size + 0.05 * np.flip(self.size) + 1.2 * pitch, np.divide(self.size, 2))
        middle = np.clip([x, y], inset, self.size - inset)
        if kind.endswith("wire") or size < 1.3 * pitch:  # it lies on a wire or against one, between crossings
            aside = {"stain": 0.5 * self.wire, "swarf": 0.5 * self.wire + 0.35 * size}.get(kind, 0)
            middle[family] = self._nearest(family, middle[family]) + aside
            middle[1 - family] = self._nearest(1 - family, middle[1 - family]) + cells % 2 * pitch / 2
        self.flaw = Flaw(kind, middle, size, family, pitch, rng)
        return self

    def pixels(self):
        width, height = self.size
        x, y = np.meshgrid(*(np.arange(n, dtype="f4") + 0.5 - n / 2 for n in self.size))
        radius2 = (x * x + y * y) / ((width**2 + height**2) / 4)
        stretch = 1 - np.float32(self.bulge) * radius2
        cos, sin = (float(f(np.radians(self.skew_deg))) for f in (np.cos, np.sin))
        u, v = (x * cos + y * sin) * stretch + width / 2, (y * cos - x * sin) * stretch + height / 2
        front = self.light == "front"
        image = np.full((height, width), self.belt if front else 215, "f4")
        self.shown = np.zeros(image.shape, bool)
        views = (u, v, image, self.shown), (v.T, u.T, image.T, self.shown.T)
        for family, (across, along, canvas, shown) in enumerate(views):
            stray = np.abs(across - np.arange(across.shape[1], dtype="f4")).max()
            for place, start, end, number in self.wires[family]:
                flawed = self.flaw and self.flaw.touches(family, place)
                margin = int(self.wire + (0.08 * max(self.size) if flawed else stray + 2))
                near = np.s_[:, max(int(place) - margin, 0) : max(int(place) + margin, 0)]
                offset = np.abs(across[near] - np.float32(place))
                if flawed:
                    aside = across[near] - place
                    offset, left = self.flaw.rework(family, place, aside, along[near])
                    before, after = np.abs(aside) < self.wire / 2, offset < self.wire / 2
                    shown[near] |= (before != after) | (after & (left < 0.85))
                on = np.divmod(np.flatnonzero(offset < self.wire / 2 + 0.5), offset.shape[1])
                offset, run = offset[on], along[near][on]
                cover = (self.wire / 2 + 0.5 - offset).clip(0, 1) * ((run > start) & (run < end))
                tilt = (2 * offset / self.wire).clip(0, 1)
                grey = 140 * (1 - self.roundness * tilt**2) + 160 * self.glint * np.exp(-((tilt / 0.35) ** 2))
                grey *= 1 + self.crimp * np.sin(np.pi * (run / self.pitch[1 - family] + number + family))
                if flawed:
                    grey *= left[on]
                canvas[near][on] += cover * ((grey if front else self.belt) - canvas[near][on])
        if self.flaw:
            self.shown |= self.flaw.lay_on(image, u, v, front, self.belt)
        for _ in range(self.specks):
            centre = self.rng.integers(0, self.size).tolist()
            cv2.circle(
                image, centre, 1 + int(self.wire > 5 and self.rng.integers(2)), 150 if front else 60, -1
            )
        image *= self.gain * (1 - self.falloff * (0.7 * radius2 + 0.3 * (x / width + 0.5)))
        image = cv2.GaussianBlur(image, (0, 0), self.blur)
        image += self.noise * self.rng.standard_normal(image.shape, "f4")
        return image.round().clip(0, 255).astype(np.uint8)

    def _nearest(self, family, place):
        return min((wire[0] for wire in self.wires[family]), key=lambda other: abs(other - place))

"""Drawing a phantom eye as a surgical microscope shows it. A position is x + iy, in pixels."""

import cmath
from collections.abc import Iterable
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

Canvas = NDArray[np.uint8]
Colour = tuple[float, float, float]

IRIS_COLOURS = ((88, 122, 140), (112, 84, 52), (104, 124, 92), (128, 132, 138))
REFLEX: Colour = (214, 78, 34)
CATARACT: Colour = (206, 178, 122)


def fill(canvas: Canvas, corners: Iterable[complex], colour: Colour) -> None:
    cv2.fillPoly(canvas, [_sixteenths(corners)], colour, cv2.LINE_AA, shift=4)


def stroke(canvas: Canvas, path: Iterable[complex], colour: Colour, width: int = 1) -> None:
    cv2.polylines(canvas, [_sixteenths(path)], False, colour, width, cv2.LINE_AA, shift=4)


def arc(centre: complex, radius: float, start: float = 0, end: float = cmath.tau) -> list[complex]:
    return [centre + cmath.rect(radius, angle) for angle in np.linspace(start, end, 48)]


@dataclass(frozen=True)
class Eye:
    centre: complex
    limbus_px: float

    @property
    def pupil_px(self) -> float:
        return 0.7 * self.limbus_px

    def draw(self, size: tuple[int, int], lens: str, rng: np.random.Generator) -> Canvas:
        canvas = np.full((size[1], size[0], 3), (38, 84, 104), np.uint8)  # The drape.
        self._draw_sclera(canvas, rng)
        self._draw_iris(canvas, rng)
        self._draw_lens(canvas, lens, rng)
        for offset in (-24 - 30j, -8 - 33j):  # The microscope's lamps.
            fill(canvas, arc(self.centre + offset, 4.5), (255, 255, 250))
        return self._lit(canvas, rng)

    def _draw_sclera(self, canvas: Canvas, rng: np.random.Generator) -> None:
        def almond(width: float, height: float) -> list[complex]:
            ring = arc(0, 1)
            return [
                self.centre + complex(width * z.real, height * z.imag * (1 - 0.3 * z.real**2))
                for z in ring
            ]

        fill(canvas, almond(345, 240), (196, 138, 112))
        white = np.full_like(canvas, (238, 224, 208))
        for _ in range(70):
            turns = rng.uniform(0, cmath.tau) + rng.normal(0, 0.035, 14).cumsum()
            radii = np.linspace(300, self.limbus_px + rng.uniform(0, 60), 14)
            stroke(white, self.centre + radii * np.exp(1j * turns), (204, 104, 96))
        opening = np.zeros_like(canvas)
        fill(opening, almond(290, 195), (1, 1, 1))
        np.copyto(canvas, white, where=opening.astype(bool))
        lids = almond(292, 197)
        for blade in (lids[8:17], lids[31:40]):  # The speculum, which holds the lids apart.
            stroke(canvas, blade, (150, 158, 164), 7)

    def _draw_iris(self, canvas: Canvas, rng: np.random.Generator) -> None:
        colour = np.array(IRIS_COLOURS[rng.integers(len(IRIS_COLOURS))], dtype=float)
        fill(canvas, arc(self.centre, self.limbus_px + 3), (172, 176, 178))
        fill(canvas, arc(self.centre, self.limbus_px - 2), tuple(colour.tolist()))
        for angle in rng.uniform(0, cmath.tau, 260):
            radii = (self.pupil_px, self.limbus_px - rng.uniform(3, 14))
            fibre = [self.centre + cmath.rect(radius, angle) for radius in radii]
            stroke(canvas, fibre, tuple((colour * rng.uniform(0.65, 1.4)).tolist()))

    def _draw_lens(self, canvas: Canvas, lens: str, rng: np.random.Generator) -> None:
        centre, radius = self.centre, self.pupil_px
        fill(
            canvas,
            arc(centre, radius),
            CATARACT if lens in ("cloudy", "opened", "wave") else REFLEX,
        )
        if lens in ("opened", "wave"):
            stroke(canvas, arc(centre, 0.7 * radius), (246, 232, 200), 2)
        if lens == "wave":
            stroke(canvas, arc(centre, 0.86 * radius), (250, 170, 50), 8)
        if lens == "cracked":
            for start in np.arange(4) * cmath.pi / 2 + rng.uniform(0, 1):
                middle = centre + cmath.rect(9, start + 0.75)
                fill(canvas, [middle, *arc(middle, 0.8 * radius, start, start + 1.5)], CATARACT)
        if lens == "cortex":
            for angle in rng.uniform(0, cmath.tau, 14):
                inner = centre + cmath.rect(radius * rng.uniform(0.3, 0.6), angle)
                fill(
                    canvas,
                    [inner, *arc(centre, radius, angle - 0.12, angle + 0.12)],
                    (226, 190, 160),
                )
        if lens in ("implant", "sutured"):
            fill(canvas, arc(centre, 0.72 * radius), (232, 112, 56))
            stroke(canvas, arc(centre, 0.72 * radius), (255, 226, 170), 2)
            for start in (0.4, 0.4 + cmath.pi):
                stroke(canvas, arc(centre, 0.88 * radius, start, start + 1.5), (60, 96, 190), 3)
        if lens == "sutured":
            knot = centre + cmath.rect(self.limbus_px, 1.1)
            for half in (14 + 16j, 14 - 16j):
                stroke(canvas, [knot - half, knot + half], (16, 16, 22), 3)

    def _lit(self, canvas: Canvas, rng: np.random.Generator) -> Canvas:
        """Soft focus, the grain of tissue, and light that falls off from the middle."""
        y, x = np.indices(canvas.shape[:2], dtype=np.float32)
        light = 1.05 - 0.75 * np.minimum(abs(x + 1j * y - self.centre) / 420, 1) ** 2
        grain = 1 + 0.2 * cv2.GaussianBlur(rng.standard_normal(x.shape, np.float32), (0, 0), 2)
        lit = cv2.GaussianBlur(canvas, (0, 0), 0.9) * (light * grain)[..., None]
        return np.asarray(lit.clip(0, 255), dtype=np.uint8)


def _sixteenths(points: Iterable[complex]) -> NDArray[np.int32]:
    return np.array([(round(16 * z.real), round(16 * z.imag)) for z in points], dtype=np.int32)

"""The phantom's instruments: how each is drawn, and where its key points truly are.

In a tool's own coordinates, the tip is 0, the real part runs back along the shaft, and the
imaginary part runs across it.
"""

import math
from dataclasses import dataclass, field

from trocar.dataset import Mark, Point, Size
from trocar.demo.eye import Canvas, Colour, Eye, arc, fill, stroke

STEEL: Colour = (176, 186, 194)
EDGE: Colour = (44, 52, 60)
FAR = 700


def _body(*profile: complex) -> list[complex]:
    """A shape that is the same on both sides of the shaft."""
    return [*profile, *(point.conjugate() for point in reversed(profile))]


@dataclass(frozen=True)
class Shape:
    """`exits` are points on lines that run back parallel to the shaft, out of the picture."""

    parts: list[tuple[list[complex], Colour]]
    points: dict[str, complex] = field(default_factory=dict)
    exits: dict[str, complex] = field(default_factory=dict)
    crosses_limbus: bool = False


_ARM = [8j, 30 + 7j, 90 + 10j, FAR + 10j, FAR + 19j, 90 + 19j, 6 + 11j]
SHAPES = {
    "keratome": Shape(
        [
            (_body(0, 46 + 23j, 84 + 20j, 110 + 8j, FAR + 8j), STEEL),
            (_body(0, 46 + 23j, 52), (232, 238, 242)),
        ],
        {
            "tip": 0,
            "shoulder_left": 46 + 23j,
            "shoulder_right": 46 - 23j,
            "heel_left": 110 + 8j,
            "heel_right": 110 - 8j,
        },
    ),
    "cystotome": Shape(
        [([0, 6 - 13j, FAR - 13j, FAR - 7j, 10 - 7j], STEEL)], {"tip": 0}, {"exit": -10j}, True
    ),
    "utrata": Shape(
        [(_ARM, STEEL), ([point.conjugate() for point in _ARM], STEEL)],
        {"tip_left": 8j, "tip_right": -8j},
        {"exit_left": 14.5j, "exit_right": -14.5j},
    ),
    "ia_cannula": Shape(
        [
            (_body(0, 2 + 5j, 8 + 8j, 40 + 8j), STEEL),
            (arc(14, 3.5), EDGE),
            (_body(34 + 12j, FAR + 12j), (206, 214, 200)),
        ],
        {"tip": 0, "port": 14, "sleeve_left": 34 + 12j, "sleeve_right": 34 - 12j},
        {"exit_left": 12j, "exit_right": -12j},
    ),
    "ac_cannula": Shape(
        [(_body(0, 2 + 3j, FAR + 3j), (222, 228, 232))], {"tip": 0}, {"exit": 0}, True
    ),
    "phaco": Shape(
        [([7j, 8 - 7j, 40 - 7j, 40 + 7j], STEEL), (_body(36 + 14j, FAR + 14j), (92, 156, 214))],
        {"tip_left": 7j, "tip_right": 8 - 7j, "sleeve_left": 36 + 14j, "sleeve_right": 36 - 14j},
        {"exit_left": 14j, "exit_right": -14j},
    ),
    "stab": Shape(
        [
            ([0, 44 + 10j, 70 + 10j, 70], STEEL),
            ([70 - 4j, FAR - 4j, FAR + 14j, 70 + 14j], (60, 150, 96)),
        ]
    ),
    "spatula": Shape([(_body(0, 4 + 5j, 30 + 2j, FAR + 3j), (120, 128, 136))]),
    "injector": Shape(
        [
            (_body(9j, 70 + 14j, 130 + 34j, FAR + 34j), (214, 228, 236)),
            (_body(20 + 4j, FAR + 9j), (30, 170, 200)),
        ]
    ),
}


@dataclass(frozen=True)
class Tool:
    """A shape with its tip at `tip`. `back` has length 1, and points down the shaft."""

    name: str
    tip: complex
    back: complex

    def draw(self, canvas: Canvas) -> None:
        for corners, colour in SHAPES[self.name].parts:
            placed = [self.tip + corner * self.back for corner in corners]
            fill(canvas, placed, colour)
            stroke(canvas, [*placed, placed[0]], EDGE)

    def mark(self, eye: Eye, size: Size) -> Mark:
        shape = SHAPES[self.name]
        if not shape.points:
            return Mark("unlisted")
        placed = {name: self.tip + at * self.back for name, at in shape.points.items()}
        for name, across in shape.exits.items():
            start = self.tip + across * self.back
            placed[name] = start + self.back * _distance_to_edge(start, self.back, size)
            if shape.crosses_limbus:
                placed["limbus"] = start + self.back * _distance_to_limbus(start, self.back, eye)
        return Mark(self.name, {name: _in_view(point, size) for name, point in placed.items()})


def _distance_to_edge(start: complex, way: complex, size: Size) -> float:
    axes = (start.real, way.real, size[0]), (start.imag, way.imag, size[1])
    return min(((side if step > 0 else 0) - at) / step for at, step, side in axes if step)


def _distance_to_limbus(start: complex, way: complex, eye: Eye) -> float:
    centre = (eye.centre - start) / way
    return centre.real + math.sqrt(eye.limbus_px**2 - centre.imag**2)


def _in_view(point: complex, size: Size) -> Point | None:
    x, y = round(point.real, 1), round(point.imag, 1)
    return (x, y) if 0 <= x <= size[0] and 0 <= y <= size[1] else None

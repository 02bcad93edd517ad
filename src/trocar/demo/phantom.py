"""A rendered operation: its video, and the true answer for each of its frames."""

import cmath
from dataclasses import replace
from pathlib import Path

import av
import cv2
import numpy as np

from trocar.dataset import Marks
from trocar.demo.eye import Canvas, Eye
from trocar.demo.script import STEPS, Step
from trocar.demo.tools import Tool

SIZE = (640, 480)
FPS = 15
STEP_FRAMES = FPS
FRAMES = STEP_FRAMES * len(STEPS)
MARGIN_PX = 48
"""The eye is drawn this much larger than the picture on each side, for the camera to shake in."""


class Phantom:
    def __init__(self, seed: int) -> None:
        rng = np.random.default_rng(seed)
        self._seed = seed
        self._eye = Eye(complex(*rng.normal((320, 225), (16, 9))), rng.uniform(108, 124))
        self._angles = rng.uniform(0.95, 1.35, len(STEPS))
        self._swings = rng.uniform(0, cmath.tau, len(STEPS))
        self._camera = np.zeros(FRAMES, dtype=complex)
        for start in rng.choice(FRAMES - 4, 6, replace=False):  # Knocks to the microscope.
            self._camera[start : start + 4] = np.array([12, 30, 6, -14]) * cmath.rect(1, start)

    def step(self, index: int) -> Step:
        return STEPS[index // STEP_FRAMES]

    def marks(self, index: int) -> Marks:
        return tuple(tool.mark(self._eye_at(index), SIZE) for tool in self._tools(index))

    def write(self, path: Path) -> None:
        larger = replace(self._eye, centre=self._eye.centre + MARGIN_PX * (1 + 1j))
        size = (SIZE[0] + 2 * MARGIN_PX, SIZE[1] + 2 * MARGIN_PX)
        eyes = {
            lens: larger.draw(size, lens, np.random.default_rng(self._seed))
            for lens in {step.lens for step in STEPS}
        }
        with av.open(f"file:{path}", "w") as video:
            options = {"preset": "ultrafast", "crf": "20", "g": str(FPS), "threads": "1"}
            stream = video.add_stream("h264", FPS, options)
            stream.width, stream.height = SIZE
            for index in range(FRAMES):
                picture = self._render(index, eyes[self.step(index).lens])
                video.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "rgb24")))
            video.mux(stream.encode())

    def _eye_at(self, index: int) -> Eye:
        return replace(self._eye, centre=self._eye.centre + complex(self._camera[index]))

    def _tools(self, index: int) -> list[Tool]:
        eye, number = self._eye_at(index), index // STEP_FRAMES
        swing = cmath.rect(1, self._swings[number] + cmath.tau * index / STEP_FRAMES)
        at_the_wound = self.step(index).phase in (
            "side incision",
            "main incision",
            "corneal hydration",
        )
        tools = []
        for hand, name in enumerate(self.step(index).tools):
            back = cmath.rect(1, self._angles[number] + 0.95 * hand + 0.1 * swing.real)
            depth = 0.66 if at_the_wound else 0.25 * hand
            tools.append(Tool(name, eye.centre + back * eye.limbus_px * depth + 20 * swing, back))
        return tools

    def _render(self, index: int, eye: Canvas) -> Canvas:
        shift = self._camera[index]
        left, top = round(MARGIN_PX - shift.real), round(MARGIN_PX - shift.imag)
        canvas = eye[top : top + SIZE[1], left : left + SIZE[0]].copy()
        for tool in self._tools(index):
            tool.draw(canvas)
        moved = shift - self._camera[max(index - 1, 0)]
        smear = (1 + int(abs(moved.real) / 2), 1 + int(abs(moved.imag) / 2))
        return np.asarray(cv2.blur(canvas, smear), dtype=np.uint8)

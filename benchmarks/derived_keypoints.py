"""The cataract preset's key points, derived by rule from Cataract-1K's polygons. Nobody clicked.

Lengths are pixels of the 1024x768 frames. A cut is where a circle around the tip crosses the mask.

    exit       the two ends of the mask's edge along the frame's border, or their middle
    tip        the point of the mask farthest from the exit
    keratome   shoulders: the widest cut in the first two thirds; heels: the cut twice as far back
    cystotome  as for the A/C cannula
    forceps    tips: the two points that stick out farthest; exits: the middle of each half
    I/A        port: the middle of the cut at 20 px; sleeve: the cut at 60 px
    A/C        limbus: where the mask crosses the edge of the labelled cornea
    phaco      tips: the cut at 15 px; sleeve: the cut at 60 px

A point that its rule does not find is not visible.
"""

import json
from collections import defaultdict
from dataclasses import dataclass

import cv2
import numpy as np
from scipy.signal import find_peaks

from trocar.dataset import Mark

SIZE = (1024, 768)
INSTRUMENTS = {
    "Incision Knife": "keratome",
    "Capsulorhexis Cystotome": "cystotome",
    "Capsulorhexis Forceps": "utrata",
    "Irrigation-Aspiration": "ia_cannula",
    "Gauge": "ac_cannula",
    "Phacoemulsification Tip": "phaco",
}


@dataclass(frozen=True)
class Example:
    polygons: list
    mark: Mark
    file_name: str


def read_case(path):
    """An example for each frame and instrument. All of its polygons there count as one."""
    coco = json.loads(path.read_text())
    names = {category["id"]: category["name"] for category in coco["categories"]}
    files = {image["id"]: image["file_name"] for image in coco["images"]}
    frames = defaultdict(lambda: defaultdict(list))
    for found in coco["annotations"]:
        polygons = [np.reshape(flat, (-1, 2)) for flat in found["segmentation"]]
        frames[found["image_id"]][names[found["category_id"]]] += polygons
    return [
        Example(frame[name], derive(instrument, frame[name], frame["Cornea"]), files[at])
        for at, frame in frames.items()
        for name, instrument in INSTRUMENTS.items()
        if name in frame
    ]


def fill(polygons):
    mask = np.zeros(SIZE[::-1], np.uint8)
    for polygon in polygons:
        cv2.fillPoly(mask, [np.round(polygon).astype(np.int32)], 1)
    return mask


def iou(polygons, others):
    one, other = fill(polygons), fill(others)
    return np.count_nonzero(one & other) / np.count_nonzero(one | other)


def derive(instrument, polygons, cornea):
    shape = _Shape(fill(polygons))
    tip, leaves = shape.tip, shape.exit
    match instrument:
        case "keratome":
            widest = max(range(5, int(shape.length * 2 / 3), 5), key=shape.width)
            shoulders, heels = shape.cut(widest), shape.cut(2 * widest)
            points = {"tip": tip, **_twins("shoulder", shoulders), **_twins("heel", heels)}
        case "utrata":
            points = _twins("tip", shape.prongs()) | _twins("exit", shape.arm_exits())
        case "ia_cannula":
            points = {"tip": tip, "port": _middle(shape.cut(20))}
            points |= _twins("sleeve", shape.cut(60)) | _twins("exit", leaves)
        case "ac_cannula" | "cystotome":
            points = {"tip": tip, "limbus": shape.crossing(cornea), "exit": _middle(leaves)}
        case "phaco":
            points = _twins("tip", shape.cut(15))
            points |= _twins("sleeve", shape.cut(60)) | _twins("exit", leaves)
    xy = {k: None if z is None else (float(z.real), float(z.imag)) for k, z in points.items()}
    return Mark(instrument, xy)


class _Shape:
    """A mask, with points as complex numbers."""

    def __init__(self, mask):
        self.mask = mask
        contours, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
        self.rings = [contour[:, 0] @ [1, 1j] for contour in contours]
        self.edge = np.concatenate(self.rings)
        x, y = self.edge.real, self.edge.imag
        to_border = np.min([x, y, SIZE[0] - x, SIZE[1] - y], axis=0)
        self.contact = self.edge[to_border <= to_border.min() + 5]
        self.exit = _ends(self.contact)
        self.tip = _farthest(self.edge, _middle(self.exit))
        self.length = abs(self.tip - _middle(self.exit))

    def cut(self, radius):
        """Its two ends, unless it runs into the border."""
        if radius >= abs(self.contact - self.tip).min():
            return None
        return _ends(self.edge[abs(abs(self.edge - self.tip) - radius) < 1])

    def width(self, radius):
        cut = self.cut(radius)
        return abs(cut[0] - cut[1]) if cut else 0

    def prongs(self):
        """A second tip must stick out by 30 px. Without one, the forceps are closed."""
        tips = []
        for ring in self.rings:
            reach = abs(ring - _middle(self.exit))
            start = reach.argmin()
            peaks, _ = find_peaks(np.roll(reach, -start), prominence=30)
            tips += list(np.roll(ring, -start)[peaks])
        tips.sort(key=lambda tip: -abs(tip - _middle(self.exit)))
        return [*tips, self.tip, self.tip][:2]

    def arm_exits(self):
        first = abs(self.contact - self.exit[0]) <= abs(self.contact - self.exit[1])
        return [_middle(_ends(self.contact[half])) for half in (first, ~first)]

    def crossing(self, polygons):
        line = np.zeros_like(self.mask)
        cv2.polylines(line, [np.round(p).astype(np.int32) for p in polygons], True, 1)
        y, x = np.nonzero(line & self.mask)
        return _middle(_ends(x + 1j * y))


def _farthest(points, origin):
    return points[abs(points - origin).argmax()]


def _ends(points):
    if not len(points):
        return None
    one = _farthest(points, points.mean())
    return one, _farthest(points, one)


def _middle(pair):
    return None if pair is None else (pair[0] + pair[1]) / 2


def _twins(name, pair):
    left, right = pair or (None, None)
    return {f"{name}_left": left, f"{name}_right": right}

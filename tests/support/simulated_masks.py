"""Simulated workers who distort true masks, each in a way of their own."""

from dataclasses import dataclass

import cv2
import numpy as np

from trocar import masks


@dataclass(frozen=True)
class Drawer:
    """Their edge wanders by `wobble_px`, and lies `bias_px` outside. A `lapse` loses a part."""

    wobble_px: float
    bias_px: float = 0
    lapse: float = 0

    @classmethod
    def random(cls, rng):
        careless = rng.random() < 0.25
        wobble_px = rng.lognormal(np.log(8 if careless else 3), 0.3)
        return cls(wobble_px, rng.normal(0, wobble_px / 2), 0.3 * careless)

    def draw(self, mask, rng):
        """None if nothing of it is left."""
        (truth,), window = masks.crop([mask], margin_px=40)
        height, width = truth.shape
        cells = height // 50 + 2, width // 50 + 2
        x, y = np.meshgrid(np.arange(width), np.arange(height))
        dx, dy = (
            cv2.resize(
                rng.normal(0, self.wobble_px, cells), (width, height), interpolation=cv2.INTER_CUBIC
            )
            for _ in "xy"
        )
        inside, outside = (
            cv2.distanceTransform(np.uint8(b), cv2.DIST_L2, 3) for b in (truth, ~truth)
        )
        moved = np.float32(x + dx), np.float32(y + dy)
        depth = cv2.remap(
            inside - outside, *moved, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
        )
        drawn = depth + self.bias_px > 0
        if rng.random() < self.lapse:
            along = x * np.cos(angle := rng.uniform(0, 2 * np.pi)) + y * np.sin(angle)
            drawn &= along < np.quantile(along[truth], 0.7)
        return masks.paste(drawn, window, mask.size) if drawn.any() else None

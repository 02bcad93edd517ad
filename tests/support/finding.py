"""Rendered frames with discs and squares to find, and a recipe that learns them in seconds."""

import json

import cv2
import numpy as np
from PIL import Image

from tests.support.runs import write_backbone
from trocar import masks

SIZE = 112, 84
RADIUS = 9
COLOURS = {"Red disc": (230, 40, 40), "Blue square": (40, 80, 240)}
TISSUE = cv2.resize(np.random.default_rng(0).integers(60, 140, (21, 28, 3), np.uint8), SIZE)


def scene(*objects):
    """Each object is a name and a place. Gives the picture, and each one's pixels."""
    pixels, (y, x), shapes = TISSUE.copy(), np.mgrid[: SIZE[1], : SIZE[0]] + 0.5, []
    for name, (across, down) in objects:
        away = (
            np.hypot(x - across, y - down)
            if "disc" in name
            else np.maximum(abs(x - across), abs(y - down))
        )
        shapes.append(away <= RADIUS)
        pixels[shapes[-1]] = COLOURS[name]
    return pixels, shapes


def write_marked(folder, first_id=1):
    """Sixty frames of six procedures. A disc has a key point at its middle."""
    rng, images, annotations = np.random.default_rng(0), [], []
    for at in range(60):
        places = [
            (rng.uniform(12, 42), rng.uniform(12, 72)),
            (rng.uniform(70, 100), rng.uniform(12, 72)),
        ]
        objects = [
            (str(rng.choice([*COLOURS])), place) for place in places[: (0, 1, 2, 2, 2)[at % 5]]
        ]
        pixels, shapes = scene(*objects)
        pixels[:3] = 40 * (at // 10)  # Else the empty frames would be copies of each other.
        Image.fromarray(pixels).save(folder / f"{at}.png")
        split = ("train", "train", "train", "train", "val", "test")[at // 10]
        images.append({"id": at, "file_name": f"{at}.png", "procedure": at // 10, "split": split})
        for (name, place), shape in zip(objects, shapes, strict=True):
            left, top, right, bottom = masks.bounds(mask := masks.encode(shape))
            entry = {
                "id": first_id + len(annotations),
                "image_id": at,
                "iscrowd": 0,
                "area": masks.area(mask),
            }
            entry |= {
                "bbox": [left, top, right - left, bottom - top],
                "segmentation": masks.as_coco(mask),
            }
            annotations.append(
                entry
                | (
                    {"category_id": 7, "keypoints": [*place, 2]}
                    if "disc" in name
                    else {"category_id": 3}
                )
            )
    categories = [
        {"id": 7, "name": "Red disc", "keypoints": ["middle"]},
        {"id": 3, "name": "Blue square"},
    ]
    (file := folder / "marked.json").write_text(
        json.dumps({"images": images, "annotations": annotations, "categories": categories})
    )
    return file


def write_finding_recipe(folder, base="detect", epochs=14):
    backbone = write_backbone(folder / "backbone")
    (path := folder / f"tiny-{base}.toml").write_text(f"""
base = "{base}"
precision = "fp32"
features = {{ backbone = '{backbone}', image_px = 97 }}
model = {{ width = 16 }}
augmentation = {{ degrees = 0, zoom = 0.1, shift = 0.05, colour = 0.1 }}
training = {{ epochs = {epochs}, min_steps = 0, learning_rate = 0.01, warmup_steps = 5 }}
""")
    return path

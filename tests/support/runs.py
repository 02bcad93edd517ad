"""A tiny backbone with random weights, and a data set that a tiny model can learn in seconds."""

import json

import numpy as np
import torch
import transformers
from PIL import Image

SENTENCES = {
    (220, 30, 30): "Clip the cystic duct.",
    (30, 220, 30): "Retract the liver with the grasper.",
    (30, 30, 220): "Don't cut the rectus m. (gently)",
}
RECIPE = """
base = "{base}"
precision = "fp32"
drop_cells = {dropout}
[text]
min_count = 1
[features]
backbone = '{backbone}'
image_px = 32
pooling = "mean"
grid = {grid}
[model]
width = 32
heads = 2
feed_forward = 32
encoder_layers = 1
decoder_layers = 1
dropout = {dropout}
[past]
frames = {past}
[cross_entropy]
epochs = {epochs}
min_steps = 0
batch = {batch}
learning_rate = {rate}
warmup_steps = {warmup}
[self_critical]
epochs = {self_critical}
batch = 12
learning_rate = 1e-5
"""


def write_backbone(folder, seed=0):
    torch.manual_seed(seed)
    config = transformers.ResNetConfig(embedding_size=8, hidden_sizes=[16], depths=[1])
    transformers.ResNetModel(config).save_pretrained(folder)
    pixels = {"image_mean": [0.5] * 3, "image_std": [0.25] * 3}
    (folder / "preprocessor_config.json").write_text(json.dumps(pixels))
    return folder


def write_captions(folder):
    """Sixty noisy images in ten procedures. An image's colour decides its sentence."""
    rng, entries = np.random.default_rng(0), []
    for number in range(60):
        colour = list(SENTENCES)[number % 3]
        pixels = rng.normal(colour, 15, (32, 32, 3)).clip(0, 255).astype(np.uint8)
        Image.fromarray(pixels).save(folder / f"{number}.png")
        sentences = [{"raw": SENTENCES[colour]}] * (1 + number % 2)
        entries.append(
            {"filename": f"{number}.png", "procedure": number // 6, "sentences": sentences}
        )
    (folder / "captions.json").write_text(json.dumps({"images": entries}))
    return folder / "captions.json"


def write_recipe(path, backbone, **changes):
    settings = {
        "base": "fast",
        "dropout": 0.1,
        "grid": 2,
        "past": 0,
        "epochs": 12,
        "batch": 7,
        "rate": 0.01,
        "warmup": 5,
        "self_critical": 0,
    }
    path.write_text(RECIPE.format(backbone=backbone, **settings | changes))
    return path


PHASES = {"clipping": (120, 40, 40), "washing": (40, 40, 120)}
TOOLS = {"clipper": (255, 255, 0), "hook": (0, 255, 255)}
SIDE, TOOL_PX = 64, 16


def scene(phase, tool=None, at=(32, 32), seed=0):
    """The background's colour is the phase, and a square's is the instrument."""
    pixels = np.random.default_rng(seed).normal(PHASES[phase], 12, (SIDE, SIDE, 3))
    if tool:
        left, top = (middle - TOOL_PX // 2 for middle in at)
        pixels[top : top + TOOL_PX, left : left + TOOL_PX] = TOOLS[tool]
    return pixels.clip(0, 255).astype(np.uint8)


def write_scenes(folder):
    """Six procedures of eighteen scenes in CholecT50's layout, and a caption file for them."""
    rng, entries = np.random.default_rng(0), []
    names = {"instrument": dict(enumerate(TOOLS)), "phase": dict(enumerate(PHASES))}
    (folder / "labels").mkdir()
    for procedure in (f"VID0{number}" for number in range(6)):
        (folder / "videos" / procedure).mkdir(parents=True)
        rows = {}
        for frame in range(18):
            phase, tool, at = frame // 9, frame % 3 - 1, rng.integers(8, 57, 2)
            named = names["phase"][phase], names["instrument"].get(tool)
            file = f"videos/{procedure}/{frame:06}.png"
            Image.fromarray(scene(*named, at, seed=len(entries))).save(folder / file)
            box = [*(at - TOOL_PX / 2) / SIDE, 0.25, 0.25] if tool >= 0 else [-1] * 4
            rows[frame] = [[0, tool, 1, *box, 0, 0, 1, -1, -1, -1, -1, phase]]
            sentence = f"Go on {named[0]} with {named[1] or 'care'}."
            entry = {"filename": file, "procedure": procedure, "frame": frame}
            entries.append(entry | {"sentences": [{"raw": sentence}]})
        document = {"fps": 1, "categories": names, "annotations": rows}
        (folder / "labels" / f"{procedure}.json").write_text(json.dumps(document))
    (folder / "captions.json").write_text(json.dumps({"images": entries}))
    return folder

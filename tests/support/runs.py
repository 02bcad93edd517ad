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
grid = 2
[model]
width = 32
heads = 2
feed_forward = 32
encoder_layers = 1
decoder_layers = 1
dropout = {dropout}
[cross_entropy]
epochs = {epochs}
min_steps = 0
batch = 7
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
        "epochs": 12,
        "rate": 0.01,
        "warmup": 5,
        "self_critical": 0,
    }
    path.write_text(RECIPE.format(backbone=backbone, **settings | changes))
    return path

"""Studies of boxes and masks, and a SAM 2 with random weights that is small enough for tests."""

import tomllib
from pathlib import Path

import numpy as np

from tests.support.studies import add_frame
from trocar import masks
from trocar.dataset import Mark
from trocar.protocol import Protocol
from trocar.study.enums import Use
from trocar.study.opening import create_study_of

SIZE = 640, 480
SHAPES = {"duct": "mask", "gallbladder": "mask", "grasper": "box"}


def protocol_text(shapes=SHAPES, more=""):
    classes = "".join(
        f'[[instruments]]\nid = "{name}"\nname = "{name.capitalize()}"\nshape = "{shape}"\n'
        for name, shape in shapes.items()
    )
    return f"""
format = 1
title = "Shapes"
consent = {{ text = "You may stop at any time." }}
clearing = {{ required = false }}
pay = {{ assignment_cents = 0, first_bonus_cents = 0 }}
rules = {{ workers_per_frame = 3, frames_per_assignment = 4 }}
{more}
{classes}"""


def protocol_of(shapes=SHAPES, more=""):
    return Protocol.model_validate(tomllib.loads(protocol_text(shapes, more)))


def shapes_study(folder, shapes=SHAPES, more=""):
    files = {Path("study.toml"): protocol_text(shapes, more).encode()}
    return create_study_of(folder, files, seed=1)


def block(left, top, right, bottom, size=SIZE):
    bitmap = np.zeros(size[::-1], bool)
    bitmap[top:bottom, left:right] = True
    return masks.encode(bitmap)


SCENE = (
    Mark("duct", mask=block(100, 100, 160, 300)),
    Mark("gallbladder", mask=block(300, 80, 560, 260)),
    Mark("grasper", box=(320, 320, 500, 440)),
)


def open_to_workers(study, reference=SCENE, gold=3):
    """Every frame that is set aside shows the same, but for the one that shows nothing."""
    for use in (Use.TRAINING, Use.PRACTICE, Use.QUALIFICATION, *[Use.GOLD] * gold):
        add_frame(study, reference, use)
    add_frame(study, (), Use.QUALIFICATION)


def write_sam(folder, finds_objects=True):
    import torch
    import transformers

    side_px, maps = 128, [[32, 32], [16, 16], [8, 8]]
    backbone = {"hidden_size": 8, "embed_dim_per_stage": [8, 16, 32, 64], "image_size": [128, 128]}
    backbone |= {"blocks_per_stage": [1, 2, 2, 2], "global_attention_blocks": [4]}
    config = transformers.Sam2VideoConfig(
        vision_config={
            "backbone_config": backbone | {"model_type": "sam2_hiera_det_model"},
            "backbone_channel_list": [64, 32, 16, 8],
            "backbone_feature_sizes": maps,
        },
        prompt_encoder_config={"image_size": side_px},
        mask_decoder_config={"mlp_dim": 32},
        image_size=side_px,
        memory_attention_num_layers=1,
        memory_attention_feed_forward_hidden_size=32,
        memory_attention_rope_feat_sizes=maps[-1],
    )
    torch.manual_seed(0)
    network = transformers.Sam2VideoModel(config)
    with torch.no_grad():
        network.mask_decoder.pred_obj_score_head.proj_out.bias.fill_(9 if finds_objects else -9)
    network.save_pretrained(folder)
    return str(folder)

"""A grasper's first mask carried through CholecSeg8k's clip, beside plain `Sam2VideoModel`."""

import json
import time

import av
import cv2
import numpy as np
import torch
import transformers

from benchmarks.data import DATA
from trocar import masks
from trocar.dataset import Mask
from trocar.models.pretrained import to_pixels
from trocar.models.segment.propagation import EVERY, Propagator
from trocar.models.segment.sam import DEVIATION, MEAN, load_network
from trocar.protocol.sections import SAM

GRASPER = 5


def trocar(frames, first):
    followed = Propagator(SAM).follow(frames[0], {1: first}, frames[1:], EVERY)
    return (found.get(1, np.zeros_like(first)) for found in followed)


def plain(frames, first):
    network = load_network(transformers.Sam2VideoModel, SAM)
    side_px, (width, height) = network.config.image_size, frames[0].size
    session = transformers.Sam2VideoInferenceSession(
        video_height=height, video_width=width, dtype=torch.float32
    )
    square = torch.tensor(cv2.resize(np.float32(first), (side_px, side_px)) >= 0.5)
    session.add_mask_inputs(session.obj_id_to_idx(1), 0, square[None, None])
    session.obj_with_new_inputs = [1]

    def follow():
        for at, frame in enumerate(frames):
            seen = network(session, frame=to_pixels([frame], side_px, MEAN, DEVIATION).contiguous())
            if at:
                yield cv2.resize(seen.pred_masks[0, 0].numpy(), frame.size) > 0

    return follow()


def main():
    with av.open(DATA / "cholecseg8k/clip1.mp4") as video:
        frames = [frame.to_image() for frame in video.decode(video=0)]
    coco = json.loads((DATA / "cholecseg8k/masks.json").read_text())
    first, *truths = (
        masks.decode(Mask(*frames[0].size, each["segmentation"]["counts"]))
        for each in sorted(coco["annotations"], key=lambda each: each["image_id"])
        if each["category_id"] == GRASPER
    )
    took_s = {}
    for method in (trocar, plain):
        followed, start_s = method(frames, first), time.process_time()
        ious = [(a & b).sum() / (a | b).sum() for a, b in zip(followed, truths, strict=True)]
        took_s[method] = time.process_time() - start_s
        print(f"{method.__name__}: mean IoU {np.mean(ious):.3f}, {took_s[method]:.0f} CPU s")
    print(f"{took_s[plain] / took_s[trocar]:.1f} times as fast")


if __name__ == "__main__":
    main()

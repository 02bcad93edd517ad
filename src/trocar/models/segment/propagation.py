"""Carrying masks along a video.

The model sees one frame in a few. Optical flow carries the masks of the frames on either side to
those between.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice

import cv2
import numpy as np
import torch
import transformers
from numpy.typing import NDArray
from PIL import Image

from trocar.masks import Bitmap
from trocar.models.devices import autocast
from trocar.models.pretrained import to_pixels
from trocar.models.segment.sam import DEVIATION, MEAN, load_network, placement

EVERY = 3
"""The model sees one frame in this many, unless told otherwise."""
FLOW_WIDTH_PX = 480

Objects = Mapping[int, Bitmap]
"""The masks of one frame, by the number of their track."""


class Propagator:
    def __init__(self, name: str) -> None:
        self.device, _ = placement()
        self.network = load_network(transformers.Sam2VideoModel, name).to(self.device)

    def follow(
        self, first: Image.Image, objects: Objects, frames: Iterable[Image.Image], every: int
    ) -> Iterator[Objects]:
        """The masks in each of `frames`, which come after `first`, or before it, nearest first.

        An object that has left is not looked for again. It ends once all have.
        """
        memory, waiting = _Memory(self, first, objects), iter(frames)
        while objects and (stretch := list(islice(waiting, every))):
            found = memory.look(stretch[-1])
            if found.keys() == objects.keys():
                memory.keep(found)
                yield from _between([first, *stretch], objects, found)
                yield found
            else:  # Only the model can tell in which frame something left.
                for frame in stretch:
                    memory.keep(found := memory.look(frame))
                    if not found:
                        return
                    yield found
            first, objects = stretch[-1], found


class _Memory:
    """The model's sessions, one for each object, with no more frames than it attends to."""

    def __init__(self, model: Propagator, first: Image.Image, objects: Objects) -> None:
        self._model, self._side_px, self._step = model, model.network.config.image_size, 0
        self._sessions = {}
        for track, bitmap in objects.items():
            session = transformers.Sam2VideoInferenceSession(
                video_height=first.height,
                video_width=first.width,
                inference_device=model.device,
                inference_state_device=model.device,
                dtype=torch.float32,
            )
            square = cv2.resize(bitmap.astype(np.float32), (self._side_px,) * 2) >= 0.5
            session.add_mask_inputs(
                session.obj_id_to_idx(track), 0, torch.tensor(square)[None, None]
            )
            session.obj_with_new_inputs = [track]
            self._sessions[track] = session
        self.look(first)
        self.keep(objects)

    def look(self, frame: Image.Image) -> Objects:
        """Those that are in the frame. Until `keep`, another look takes this one's place."""
        pixels, found = to_pixels([frame], self._side_px, MEAN, DEVIATION).contiguous(), {}
        features = None
        for track, session in self._sessions.items():
            session.cache.clear_all()  # type: ignore[no-untyped-call]
            if features:
                session.cache.cache_vision_features(self._step, features)
            with autocast("auto", self._model.device):
                seen = self._model.network(session, frame_idx=self._step, frame=pixels)
            features = session.cache.get_vision_features(self._step)
            logits = seen.pred_masks[0, 0].float().cpu().numpy()
            if seen.object_score_logits.item() > 0 and (logits > 0).any():
                found[track] = np.asarray(cv2.resize(logits, frame.size) > 0)
        return found

    def keep(self, found: Objects) -> None:
        config = self._model.network.config
        forgotten = self._step - max(config.num_maskmem, config.max_object_pointers_in_encoder)
        self._sessions = {track: self._sessions[track] for track in found}
        for session in self._sessions.values():
            session.processed_frames = {}
            session.output_dict_per_obj[0]["non_cond_frame_outputs"].pop(forgotten, None)
            session.frames_tracked_per_obj[0].pop(forgotten, None)
        self._step += 1


def _between(frames: Sequence[Image.Image], before: Objects, after: Objects) -> Iterator[Objects]:
    """For each frame but the first and the last, whose masks are given. The nearer counts more."""
    if len(frames) < 3:
        return
    ends = [{track: _depth(bitmap) for track, bitmap in own.items()} for own in (before, after)]
    for at, frame in enumerate(frames[1:-1], start=1):
        back, forth = _places_in(frames[0], frame), _places_in(frames[-1], frame)
        share = at / (len(frames) - 1)
        blended = {
            track: (1 - share) * _fetch(ends[0][track], back)
            + share * _fetch(ends[1][track], forth)
            for track in before
        }
        yield {track: depth > 0 for track, depth in blended.items() if (depth > 0).any()}


def _depth(bitmap: Bitmap) -> NDArray[np.float32]:
    """How far each pixel lies inside the mask. Outside it is negative."""
    inside, outside = (
        cv2.distanceTransform(b.astype(np.uint8), cv2.DIST_L2, 3) for b in (bitmap, ~bitmap)
    )
    return np.asarray(inside - outside, np.float32)


def _places_in(other: Image.Image, frame: Image.Image) -> NDArray[np.float32]:
    """For each pixel of `frame`, its x and y in `other`."""
    scale = FLOW_WIDTH_PX / frame.width
    small = FLOW_WIDTH_PX, max(32, round(frame.height * scale))
    ours, theirs = (np.asarray(each.convert("L").resize(small)) for each in (frame, other))
    flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM).calc(ours, theirs, None)  # type: ignore[call-overload]
    grid = np.stack(np.meshgrid(np.arange(frame.width), np.arange(frame.height)), axis=-1)
    return np.asarray(
        grid + cv2.resize(flow, frame.size) * np.divide(frame.size, small), np.float32
    )


def _fetch(values: NDArray[np.float32], places: NDArray[np.float32]) -> NDArray[np.float32]:
    fetched = cv2.remap(
        values, places[..., 0], places[..., 1], cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
    )
    return np.asarray(fetched, np.float32)

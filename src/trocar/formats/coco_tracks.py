"""COCO for a video: an image is a `frame` of it, and an annotation may name its `track`."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from trocar import masks
from trocar.dataset import Mask, MaskOrigin, Size
from trocar.errors import Action, InputError, Remedy
from trocar.formats.coco_file import Listed, read_coco_file
from trocar.formats.documents import read_json, write_json


class Tracked(NamedTuple):
    """One object in one frame. `category` is its id as text."""

    category: str
    mask: Mask
    track: int | None
    origin: MaskOrigin


class TrackFile:
    """`given` has the masks of each frame that has any, in a video whose frames are of `size`."""

    def __init__(self, path: Path, video: Path, size: Size, length: int) -> None:
        file, self._size = read_coco_file(path), size
        self._categories = read_json(path, dict[str, Any], "a COCO file")["categories"]
        images = {image.id: image for image in file.images}
        if len(videos := {str(image.video) for image in file.images if image.video}) > 1:
            own = {at for at, image in images.items() if Path(str(image.video)).name == video.name}
            if not own:
                raise InputError(f"{path} is of {len(videos)} videos, and none is {video.name}.")
        else:
            own = set(images)
        self.given: dict[int, list[Tracked]] = defaultdict(list)
        for each in (each for each in file.listed(path) if each.entry.image_id in own):
            image = images[each.entry.image_id]
            if (frame := image.frame_number) is None or frame >= length:
                raise InputError(
                    f"{each.where}: its image needs a `frame` from 0 to {length - 1}, which are "
                    f"those of {video}."
                )
            self.given[frame].append(_tracked(each, image.size or size, size))
        if not self.given:
            raise InputError(f"{path} has no mask to start from.")
        for frame, found in self.given.items():
            if len(tracks := [e.track for e in found if e.track is not None]) > len(set(tracks)):
                raise InputError(f"{path} has one track twice in frame {frame}.")

    def write(
        self, path: Path, video: str, frames: Iterable[int], found: Mapping[int, Iterable[Tracked]]
    ) -> None:
        (width, height), ids = self._size, {str(c["id"]): c["id"] for c in self._categories}
        images = [
            {"id": at + 1, "file_name": f"{Path(video).stem}/{at:06}.png", "video": video}
            | {"frame": at, "width": width, "height": height}
            for at in frames
        ]
        entries = [
            {"image_id": at + 1, "category_id": ids[each.category]} | _entry(each)
            for at in sorted(found)
            for each in found[at]
        ]
        annotations = [{"id": number} | entry for number, entry in enumerate(entries, start=1)]
        write_json(
            path, {"images": images, "annotations": annotations, "categories": self._categories}
        )


def _tracked(listed: Listed, listed_size: Size, size: Size) -> Tracked:
    region, track = listed.entry.region(listed.where), listed.entry.track
    if listed_size != size:
        width, height = listed_size
        raise InputError(
            f"{listed.where} is for a frame of {width}x{height}, and the video's are "
            f"{size[0]}x{size[1]}."
        )
    if (mask := region.mask(size, listed.where)) is None:
        raise InputError(f"{listed.where} has no mask.", Remedy("Derive one", Action.DERIVE_MASKS))
    if track is not None and not str(track).isdecimal():
        raise InputError(f"{listed.where}: its track must be a whole number, not '{track}'.")
    origin = region.origin or MaskOrigin.DRAWN
    return Tracked(listed.category.id, mask, None if track is None else int(track), origin)


def _entry(found: Tracked) -> dict[str, object]:
    left, top, right, bottom = masks.bounds(found.mask)
    return {
        "track": found.track,
        "iscrowd": 0,
        "segmentation": masks.as_coco(found.mask),
        "area": masks.area(found.mask),
        "bbox": [left, top, right - left, bottom - top],
        "mask_origin": found.origin.value,
    }

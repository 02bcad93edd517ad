"""One order for twin key points, which workers may click either way round."""

from collections.abc import Mapping

from trocar.dataset import Point
from trocar.protocol.instruments import Instrument


def left_first(points: Mapping[str, Point | None], instrument: Instrument) -> dict[str, str]:
    """For each key point, the id to take its coordinates from: its own or its twin's.

    The twin declared first goes on the left, looking along the instrument toward its tip. Where
    the tips are hidden, the first point or pair that is seen stands in for them.
    """
    at = {name: complex(*point) for name, point in points.items() if point}
    whole = [k for k in instrument.keypoints if k.id in at and (k.twin or k.id) in at]
    leading = [k for k in whole if k.tip] or [k for k in whole if whole[0].id in (k.id, k.twin)]
    front, back = [at[k.id] for k in leading], [at[k.id] for k in whole if k not in leading]
    sources = {name: name for name in points}
    if front and back:
        tip = sum(front) / len(front)
        forward = tip - sum(back) / len(back)
        rightward = {name: ((at[name] - tip) * forward.conjugate()).imag for name in at}
        for group in instrument.groups:
            ids = [keypoint.id for keypoint in group]
            sources.update(zip(ids, sorted(ids, key=lambda k: rightward.get(k, 0)), strict=True))
    return sources

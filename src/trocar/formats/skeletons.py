"""A protocol as other tools' files see it: its title, and how its key points are joined."""

from itertools import pairwise, product

from trocar.protocol import Protocol
from trocar.protocol.instruments import Instrument


def describe(protocol: Protocol) -> str:
    """The line that goes at the top of an export."""
    return f"{protocol.title}. {protocol.notice}" if protocol.notice else protocol.title


def bones(instrument: Instrument) -> list[tuple[int, int]]:
    """Lines from each point or pair to the next, for viewers, as places in `keypoints`."""
    places = [[instrument.keypoints.index(point) for point in group] for group in instrument.groups]
    return [
        bone
        for front, back in pairwise(places)
        for bone in (
            zip(front, back, strict=True) if len(front) == len(back) else product(front, back)
        )
    ]

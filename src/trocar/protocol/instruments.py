"""Instruments and structures, and how each is marked: the settings of the question `marks`."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from trocar.protocol.fields import Fraction, Id, Length, Section, Text, refuse_repeats

IGNORE = "ignore"
"""The id of the class for regions that no model is to learn from, and nobody is graded on."""

Shape = Literal["keypoints", "box", "mask"]


class Keypoint(Section):
    id: Id
    description: Text
    tip: bool = False
    twin: Id | None = None
    at: tuple[Fraction, Fraction] | None = None
    tolerance_px: Length | None = None


class CrossSection(Section):
    keypoint: Id
    width_px: Annotated[float, Field(ge=0, le=640)] = 0
    handle: Fraction = 0


class Outline(Section):
    """An instrument's shape, as cross-sections from its tip backward. See `crowd.outline`."""

    sections: Annotated[tuple[CrossSection, ...], Field(min_length=2)]
    arms: bool = False
    reaches_edge: bool = True


class Instrument(Section):
    id: Id
    name: Text
    description: str = ""
    shape: Shape = "keypoints"
    taught: bool = True
    min_iou: Fraction | None = None
    picture: str | None = None
    keypoints: tuple[Keypoint, ...] = ()
    outline: Outline | None = None

    @property
    def is_drawn(self) -> bool:
        """As a box or a mask."""
        return self.shape != "keypoints"

    @property
    def is_placed(self) -> bool:
        """Whether its marks say where it is. Else it is only named."""
        return bool(self.keypoints) or self.is_drawn

    @property
    def is_outlined(self) -> bool:
        """Whether its marks cover pixels, as a mask or by an outline around their key points."""
        return self.shape == "mask" or self.outline is not None

    @property
    def groups(self) -> list[tuple[Keypoint, ...]]:
        """The key points in order, each alone or together with its twin."""
        groups: dict[frozenset[str], tuple[Keypoint, ...]] = {}
        for point in self.keypoints:
            pair = frozenset((point.id, point.twin or point.id))
            groups[pair] = (*groups.get(pair, ()), point)
        return list(groups.values())

    @model_validator(mode="after")
    def _check_keypoints(self) -> Self:
        if self.is_drawn and self.keypoints:
            raise ValueError(f"'{self.id}' is marked by a {self.shape}, so it takes no key points")
        refuse_repeats((point.id for point in self.keypoints), f"key points of '{self.id}'")
        by_id = {point.id: point for point in self.keypoints}
        for point in self.keypoints:
            twin = by_id.get(point.twin or "")
            if point.twin and (twin is None or twin is point or twin.twin != point.id):
                raise ValueError(f"'{point.id}' and '{point.twin}' must name each other as twin")
            if twin and (twin.tip, twin.tolerance_px) != (point.tip, point.tolerance_px):
                raise ValueError(f"twins '{point.id}' and '{twin.id}' differ in tip or tolerance")
            if self.picture and point.at is None:
                raise ValueError(f"'{point.id}' needs `at`, its place on the picture")
        return self

    @model_validator(mode="after")
    def _check_outline(self) -> Self:
        if self.outline is None:
            return self
        twins = {point.id: point.twin for point in self.keypoints}
        seen: set[str | None] = set()
        for section in self.outline.sections:
            name = section.keypoint
            if name not in twins:
                raise ValueError(
                    f"the outline names '{name}', which is no key point of '{self.id}'"
                )
            if name in seen:
                raise ValueError(f"the outline repeats '{name}' or its twin; name one of them once")
            if section.handle and (self.outline.arms or not twins[name] or not section.width_px):
                raise ValueError(f"a `handle` at '{name}' needs a twin, a width_px, and no `arms`")
            seen |= {name, twins[name]}
        measured = not self.outline.arms and any(twins[s.keypoint] for s in self.outline.sections)
        if not measured and not any(section.width_px for section in self.outline.sections):
            raise ValueError(f"the outline of '{self.id}' is only a line; give it a width_px")
        return self


class Structure(Instrument):
    """Anatomy or an implant. It is marked just as an instrument is, but by default with a mask."""

    shape: Shape = "mask"

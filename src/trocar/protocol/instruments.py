"""Instruments and structures, and how each is marked: the settings of the question `marks`."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from trocar.protocol.fields import Fraction, Id, Length, Section, Text, refuse_repeats, setting

IGNORE = "ignore"
"""The id of the class for regions that no model is to learn from, and nobody is graded on."""

Shape = Literal["keypoints", "box", "mask"]


class Keypoint(Section):
    id: Id = setting(
        "Id",
        "Its name in exports. Give the same id to points that mean the same on different "
        "instruments.",
    )
    description: Text = setting(
        "Where to click", "The instruction that workers read for this point."
    )
    tip: bool = setting(
        "It is a tip",
        "Whether the point is a tip. Tips are graded on gold frames, and reported separately. "
        "Where no tip is visible, all points are graded.",
        False,
    )
    twin: Id | None = setting(
        "Twin",
        "The id of a point that may be swapped with this one, as the two jaws of a grasper may.",
        None,
    )
    at: tuple[Fraction, Fraction] | None = setting(
        "Place on the picture",
        "Where the point is on the instrument's picture: across and down, as fractions of its "
        "width and height.",
        None,
    )
    tolerance_px: Length | None = setting(
        "Tolerance, in pixels",
        "A tolerance for this point alone, in place of the one in the rules.",
        None,
    )


class CrossSection(Section):
    keypoint: Id = setting(
        "Key point",
        "The id of the key point at this cross-section. A twin stands for its pair, which gives "
        "the two edges.",
    )
    width_px: Annotated[float, Field(ge=0, le=640)] = setting(
        "Width, in pixels", "The least width of the outline at this cross-section.", 0
    )
    handle: Fraction = setting(
        "Length of a handle",
        "If the twins are on a round handle, its length as a share of its width. The shaft keeps "
        "its own width.",
        0,
    )


class Outline(Section):
    """An instrument's shape, as cross-sections from its tip backward. See `crowd.outline`."""

    sections: Annotated[tuple[CrossSection, ...], Field(min_length=2)] = setting(
        "Cross-sections", "The cross-sections of the outline, from the tip backward."
    )
    arms: bool = setting(
        "It has two arms",
        "Whether twins mark the middles of two arms, and not the edges of one shaft.",
        False,
    )
    reaches_edge: bool = setting(
        "It comes from the edge",
        "Whether the outline runs straight on toward the frame's edge, for at most the length "
        "that is seen.",
        True,
    )


class Instrument(Section):
    id: Id = setting(
        "Id", "Its name in exports: small letters, digits and `_`. It may not be `none`."
    )
    name: Text = setting("Name", "The name that workers see.")
    description: str = setting("Description", "How a worker can tell it from the others.", "")
    shape: Shape = setting(
        "It is marked by",
        '"keypoints", a "box" or a "mask". The last two take no key points.',
        "keypoints",
    )
    taught: bool = setting(
        "Teach and test it",
        "Whether training and the qualification need an example of it. Turn this off for a rare "
        "class.",
        True,
    )
    min_iou: Fraction | None = setting(
        "Least overlap",
        "The least overlap for this class alone, in place of the one in the rules.",
        None,
    )
    picture: str | None = setting(
        "Picture",
        "An SVG, PNG, JPEG or WebP file in the study's folder. Without one, workers see its "
        "training frame.",
        None,
    )
    keypoints: tuple[Keypoint, ...] = setting(
        "Key points", "Its key points. Workers click them in this order.", ()
    )
    outline: Outline | None = setting(
        "Outline", "How a shape is drawn around the key points in exports.", None
    )

    @property
    def is_drawn(self) -> bool:
        """Whether it is drawn as a box or a mask."""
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

    shape: Shape = setting(
        "It is marked by",
        '"keypoints", a "box" or a "mask". The last two take no key points.',
        "mask",
    )

"""One picture of the frames that sampling kept and dropped, for a person to check the filter."""

import math
from collections.abc import Sequence
from pathlib import Path

import matplotlib
from PIL import Image, ImageDraw, ImageFont

from trocar.video.sampling import THUMBNAIL_PX, Draw, PhaseDraw, Tile

COLUMNS = 6
TITLE_PX, CAPTION_PX = 30, 38
KEPT, DROPPED = "#14532d", "#b3400c"
_FONT = Path(matplotlib.get_data_path(), "fonts/ttf/DejaVuSans.ttf")
"""Pillow's default font lacks letters that a lab's phase names may use."""


def contact_sheet(draw: Draw, hidden_s: Sequence[tuple[float, float]] = ()) -> Image.Image:
    """Draw the sheet, leaving out any frame that lies in the stretches `hidden_s`."""

    def shown(phase: PhaseDraw) -> list[Tile]:
        return [t for t in phase.tiles if not any(a <= t.time_s < b for a, b in hidden_s)]

    limits = (
        f"Motion at most {draw.filter.max_motion:.1f}% of the diagonal a second; "
        f"sharpness at least {draw.filter.min_sharpness:.2f}; "
        f"change from other frames at least {draw.filter.min_change:g}%"
    )
    blocks = [_block(limits, []), *(_block(_title(phase), shown(phase)) for phase in draw.phases)]
    sheet = Image.new("RGB", (COLUMNS * THUMBNAIL_PX, sum(block.height for block in blocks)))
    top = 0
    for block in blocks:
        sheet.paste(block, (0, top))
        top += block.height
    return sheet


def _title(phase: PhaseDraw) -> str:
    faults = "".join(f", {count} dropped ({fault})" for fault, count in phase.dropped.items())
    shown = f"; {len(phase.tiles)} shown" if len(phase.tiles) < len(phase.tried) else ""
    return f"{phase.phase or 'Whole video'}: {phase.kept} kept{faults}{shown}"


def _block(title: str, tiles: list[Tile]) -> Image.Image:
    row_px = CAPTION_PX + max((tile.thumbnail.height for tile in tiles), default=0)
    size = (COLUMNS * THUMBNAIL_PX, TITLE_PX + row_px * math.ceil(len(tiles) / COLUMNS))
    block = Image.new("RGB", size, "white")
    pen = ImageDraw.Draw(block)
    pen.text((4, 6), title, "black", ImageFont.truetype(_FONT, 16))
    for place, tile in enumerate(sorted(tiles, key=lambda tile: (tile.fault or "", tile.time_s))):
        left, top = place % COLUMNS * THUMBNAIL_PX, TITLE_PX + place // COLUMNS * row_px
        strip = (left, top, left + THUMBNAIL_PX - 2, top + CAPTION_PX)
        pen.rectangle(strip, DROPPED if tile.fault else KEPT)
        pen.text((left + 4, top + 2), _caption(tile), "white", font_size=13)
        block.paste(tile.thumbnail, (left, top + CAPTION_PX))
    return block


def _caption(tile: Tile) -> str:
    verdict = f"Dropped: {tile.fault}" if tile.fault else "Kept"
    minutes, seconds = divmod(int(tile.time_s), 60)
    return (
        f"{verdict}, {minutes}:{seconds:02}, #{tile.index}\n"
        f"motion {tile.motion:.1f}, sharpness {tile.sharpness:.2f}"
    )

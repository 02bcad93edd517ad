"""One picture of what a draw kept and dropped, so that a person can check the filter."""

import math

from PIL import Image, ImageDraw

from trocar.video.sampling import THUMBNAIL_PX, Candidate, Draw

COLUMNS = 8
MOST_PER_PHASE = 24
LINE_PX = 24
KEPT, DROPPED = "#14532d", "#b3400c"


def contact_sheet(draw: Draw) -> Image.Image:
    blocks = [_block(f"Motion limit: {draw.max_motion:.1f}% of the diagonal a second", [])]
    for phase in draw.phases:
        kept = sorted(phase.kept, key=lambda candidate: candidate.index)
        tiles = [(candidate, "kept") for candidate in kept[:MOST_PER_PHASE]]
        title = f"{phase.phase or 'Whole video'}: {len(kept)} kept, {len(phase.dropped)} dropped"
        blocks.append(_block(title, tiles + phase.dropped[:MOST_PER_PHASE]))
    sheet = Image.new("RGB", (COLUMNS * THUMBNAIL_PX, sum(block.height for block in blocks)))
    top = 0
    for block in blocks:
        sheet.paste(block, (0, top))
        top += block.height
    return sheet


def _block(title: str, tiles: list[tuple[Candidate, str]]) -> Image.Image:
    row_px = LINE_PX + max((candidate.thumbnail.height for candidate, _ in tiles), default=0)
    size = (COLUMNS * THUMBNAIL_PX, LINE_PX + row_px * math.ceil(len(tiles) / COLUMNS))
    block = Image.new("RGB", size, "white")
    pen = ImageDraw.Draw(block)
    pen.text((4, 2), title, "black", font_size=17)
    for place, (candidate, verdict) in enumerate(tiles):
        left, top = place % COLUMNS * THUMBNAIL_PX, LINE_PX + place // COLUMNS * row_px
        colour = KEPT if verdict == "kept" else DROPPED
        pen.rectangle((left, top, left + THUMBNAIL_PX - 2, top + LINE_PX), colour)
        label = "kept" if verdict == "kept" else f"dropped: {verdict}"
        caption = f"{candidate.index}  {label}  {candidate.motion:.1f}%/s"
        pen.text((left + 4, top + 4), caption, "white", font_size=14)
        block.paste(candidate.thumbnail, (left, top + LINE_PX))
    return block

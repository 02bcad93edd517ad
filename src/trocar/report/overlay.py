"""An image with a model's answer drawn on it."""

import textwrap

from matplotlib.font_manager import findfont
from PIL import Image, ImageDraw, ImageFont, ImageOps

from trocar.formats.instructions import Instruction

SILENCE = "No answer: this is unlike the pictures that the model was trained on."
RING = "#56f0c8"
_NARROWEST_PX, _LETTERS_A_LINE = 480, 64


def draw_instruction(image: Image.Image, answer: Instruction, run: str) -> Image.Image:
    """A ring on each tip, and the words in a band below, where they hide nothing."""
    scale = max(1, _NARROWEST_PX / image.width)
    width, height = round(image.width * scale), round(image.height * scale)
    unit = width // 40
    font = ImageFont.truetype(findfont("DejaVu Sans"), unit)
    said = [*_lines(answer), f"Run: {run}"]
    lines = [part for line in said for part in textwrap.wrap(line, _LETTERS_A_LINE)]
    band = round((1.4 * len(lines) + 1) * unit)
    drawn = ImageOps.expand(image.resize((width, height)), (0, 0, 0, band))
    pen = ImageDraw.Draw(drawn)
    for seen in answer.instruments or ():
        if seen.tip_xy:
            x, y = (scale * at for at in seen.tip_xy)
            pen.circle((x, y), unit, outline=RING, width=unit // 5)
            beside, anchor = (x + 1.4 * unit, "lm") if x < width / 2 else (x - 1.4 * unit, "rm")
            outline = {"stroke_width": 2, "stroke_fill": "black"}
            pen.text((beside, y), seen.instrument, RING, font, anchor, **outline)  # type: ignore[arg-type]
    for number, line in enumerate(lines):
        pen.text((unit, height + (1.4 * number + 0.6) * unit), line, "white", font)
    return drawn


def _lines(answer: Instruction) -> list[str]:
    if answer.abstained:
        return [SILENCE]
    lines = [answer.instruction] if answer.instruction else []
    if answer.phase:
        lines.append(f"Phase: {answer.phase}")
    if answer.instruments is not None:
        names = ", ".join(seen.instrument for seen in answer.instruments)
        lines.append(f"Instruments: {names or 'none'}")
    return [*lines, f"Confidence: {answer.confidence:.0%}", answer.notice]

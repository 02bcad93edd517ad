"""Timed text: WebVTT and SRT in, WebVTT out.

FFmpeg's and pysubs2's readers pass over a faulty cue in silence, or take a note for speech. Here a
cue becomes a training sentence, so a fault must be named.
"""

import html
import re
from collections.abc import Iterable
from itertools import takewhile
from pathlib import Path

from trocar.dataset import Cue
from trocar.errors import InputError
from trocar.formats.text import read_text

SUFFIXES = (".vtt", ".srt")
MAX_FILE_MB = 16

_TIME = r"(?:(\d{1,4}):)?([0-5]?\d):([0-5]\d)(?:[.,](\d{1,6}))?"
_TIMING = re.compile(rf"{_TIME}\s*-->\s*{_TIME}(?:\s.*)?")
_MEANT_AS_TIMING = re.compile(rf"\d.*-->|{_TIME}\W+{_TIME}$")
_MARKUP = re.compile(r"</?(?:[bciuv]|font|lang|ruby|rt)\b[^<>]*>|<[\d:.]+>|\{\\[^{}]*\}", re.I)


def read_cues(path: Path) -> list[Cue]:
    """The cues in order of time, each as one line of plain text, without speaker or style."""
    lines = [line.strip() for line in read_text(path, MAX_FILE_MB).splitlines()]
    heads = [at for at, line in enumerate(lines) if _MEANT_AS_TIMING.match(line)]
    if not heads:
        raise InputError(f"{path} has no cue: no line such as 00:00:01.000 --> 00:00:04.000.")
    cues = []
    for head, following in zip(heads, [*heads[1:], None], strict=True):
        body = lines[head + 1 : following]
        if following and body and body[-1].isdecimal():
            body.pop()  # The next cue's number, which some files put no empty line before.
        words = html.unescape(_MARKUP.sub("", " ".join(takewhile(bool, body))))
        cues.append(Cue(*_times(lines[head], f"{path}, line {head + 1}"), " ".join(words.split())))
    return sorted(cues, key=lambda cue: cue.start_s)


def as_webvtt(cues: Iterable[Cue]) -> str:
    r"""
    >>> as_webvtt([Cue(1.5, 3600, "Hold <5 mm")])
    'WEBVTT\n\n00:00:01.500 --> 01:00:00.000\nHold &lt;5 mm\n'
    """
    blocks = [
        f"{_stamp(cue.start_s)} --> {_stamp(cue.end_s)}\n"
        + html.escape(" ".join(cue.text.split()), quote=False)
        for cue in cues
    ]
    return "\n\n".join(["WEBVTT", *blocks]) + "\n"


def _times(line: str, where: str) -> tuple[float, float]:
    if not (match := _TIMING.fullmatch(line)):
        raise InputError(f"{where}: write the times as in 00:00:01.000 --> 00:00:04.000.")
    parts = match.groups("0")
    start_s, end_s = _seconds(*parts[:4]), _seconds(*parts[4:])
    if end_s < start_s:
        raise InputError(f"{where}: the cue ends before it starts.")
    return start_s, end_s


def _seconds(hours: str, minutes: str, seconds: str, fraction: str) -> float:
    return 3600 * int(hours) + 60 * int(minutes) + float(f"{seconds}.{fraction}")


def _stamp(time_s: float) -> str:
    minutes, milliseconds = divmod(round(1000 * time_s), 60_000)
    return f"{minutes // 60:02}:{minutes % 60:02}:{milliseconds / 1000:06.3f}"

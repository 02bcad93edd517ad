"""Timed text: WebVTT and SRT in, WebVTT out.

FFmpeg's and pysubs2's readers pass over a faulty cue in silence, or take a note for speech. Here a
cue becomes a training sentence, so a fault must be named.
"""

import html
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import pairwise, takewhile
from pathlib import Path

from trocar.dataset import Cue
from trocar.errors import InputError
from trocar.formats.text import ENCODINGS, UNICODE, read_text

SUFFIXES = (".vtt", ".srt")
MAX_FILE_MB = 16
MOST_ROLLING_LINES = 4
TOUCHING_S = 0.1
"""Cues this close follow each other at once, and one this short is there only to scroll."""

_TIME = r"(?:(\d{1,4}):)?([0-5]?\d):([0-5]?\d)(?:[.,](\d{1,6}))?"
_TIMING = re.compile(rf"{_TIME}\s*-->\s*{_TIME}(?:\s.*)?")
_MEANT_AS_TIMING = re.compile(r"\d.*-->|(?:\d+:)+\d\d[.,\d]*\W+(?:\d+:)+\d\d[.,\d]*$")
_OF_TEAMS = re.compile(r"\b\d+:\d:\d+\.\d{3}\b|\b\d+:\d+:\d\.\d{3}\b")
_NO_SPEECH = re.compile(r"(NOTE|STYLE|REGION)\b")
_MARKUP = re.compile(r"</?(?:[bciuv]|font|lang|ruby|rt)\b[^<>]*>|<[\d:.]+>|\{\\[^{}]*\}", re.I)


@dataclass
class _Shown:
    """The lines that are on screen for a time."""

    start_s: float
    end_s: float
    lines: list[str]


def read_cues(path: Path) -> list[Cue]:
    """The cues in order of time, each as one line of plain text, without voice tags or style.

    Where captions roll, as automatic ones do, each line is given once, from when it came.
    """
    encodings = UNICODE if path.suffix.lower() == ".vtt" else ENCODINGS
    lines = [line.strip() for line in read_text(path, MAX_FILE_MB, encodings).splitlines()]
    heads = [at for at, line in enumerate(lines) if _MEANT_AS_TIMING.match(line)]
    if not heads:
        raise InputError(f"{path} has no cue: no line such as 00:00:01.000 --> 00:00:04.000.")
    of_teams = any(_OF_TEAMS.search(lines[head]) for head in heads)
    shown = []
    for head, following in zip(heads, [*heads[1:], None], strict=True):
        times_s = _times(lines[head], f"{path}, line {head + 1}", of_teams)
        shown.append(_Shown(*times_s, _text(lines[head + 1 : following], following is None)))
    shown.sort(key=lambda each: each.start_s)
    once = _one_at_a_time(_grown(_unrolled(shown)))
    return [Cue(each.start_s, each.end_s, " ".join(each.lines)) for each in once]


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


def _text(body: list[str], is_last: bool) -> list[str]:
    if not is_last and body and (body[-1].isdecimal() or body[-2:-1] == [""]):
        body = body[:-1]  # The next cue's name. Some files put no empty line before a number.
    if body[1:] and not body[0] and not _NO_SPEECH.match(body[1]):
        body = body[1:]  # Rolling captions start with their upper line empty.
    plain = html.unescape(_MARKUP.sub("", "\n".join(takewhile(bool, body))))
    return [" ".join(line.split()) for line in plain.splitlines() if line.strip()]


def _unrolled(shown: list[_Shown]) -> list[_Shown]:
    """The cues without the lines that only stay on screen from the cue before."""
    stays = [0, *(_lines_that_stay(*pair) for pair in pairwise(shown))]
    scrolls = sum(
        count > 0 and (count < len(each.lines) or each.end_s - each.start_s < TOUCHING_S)
        for count, each in zip(stays, shown, strict=True)
    )
    if scrolls < len(shown) / 4:
        return shown
    once: list[_Shown] = []
    for count, each in zip(stays, shown, strict=True):
        if count and count == len(each.lines):
            once[-1].end_s = max(once[-1].end_s, each.end_s)
        else:
            once.append(replace(each, lines=each.lines[count:]))
    return once


def _lines_that_stay(earlier: _Shown, later: _Shown) -> int:
    counts = range(min(len(earlier.lines), len(later.lines), MOST_ROLLING_LINES), 0, -1)
    count = next((n for n in counts if earlier.lines[-n:] == later.lines[:n]), 0)
    is_said_again = count == len(later.lines) and later.start_s - earlier.end_s > TOUCHING_S
    return 0 if is_said_again else count


def _grown(shown: list[_Shown]) -> list[_Shown]:
    """Live captions are written a few words at a time. Only their last state is kept."""
    grows = [
        later.start_s - earlier.end_s <= TOUCHING_S
        and " ".join(earlier.lines)[-1:].isalnum()
        and " ".join(later.lines).startswith(" ".join(earlier.lines) + " ")
        for earlier, later in pairwise(shown)
    ]
    if sum(grows) < max(2, len(shown) / 4):
        return shown
    whole = shown[:1]
    for has_grown, each in zip(grows, shown[1:], strict=True):
        whole.append(replace(each, start_s=whole.pop().start_s) if has_grown else each)
    return whole


def _one_at_a_time(shown: list[_Shown]) -> list[_Shown]:
    """In YouTube's SRT a line lasts while the next is spoken, since it is still on screen."""
    lingering = [(a, b) for a, b in pairwise(shown) if a.start_s < b.start_s < a.end_s <= b.end_s]
    if len(lingering) >= len(shown) / 2:
        for earlier, later in lingering:
            earlier.end_s = later.start_s
    return shown


def _times(line: str, where: str, of_teams: bool) -> tuple[float, float]:
    if not (match := _TIMING.fullmatch(line)):
        raise InputError(f"{where}: write the times as in 00:00:01.000 --> 00:00:04.000.")
    parts = list(match.groups("0"))
    if of_teams:  # It leaves out leading zeros, those of the milliseconds too.
        parts[3], parts[7] = (ms.zfill(3) if len(ms) == 2 else ms for ms in (parts[3], parts[7]))
    start_s, end_s = _seconds(*parts[:4]), _seconds(*parts[4:])
    if end_s < start_s:
        raise InputError(f"{where}: the cue ends before it starts.")
    return start_s, end_s


def _seconds(hours: str, minutes: str, seconds: str, fraction: str) -> float:
    return 3600 * int(hours) + 60 * int(minutes) + float(f"{seconds}.{fraction}")


def _stamp(time_s: float) -> str:
    minutes, milliseconds = divmod(round(1000 * time_s), 60_000)
    return f"{minutes // 60:02}:{minutes % 60:02}:{milliseconds / 1000:06.3f}"

"""Detecting that two files are one transport stream, which a recorder cut at some byte."""

from pathlib import Path

from trocar.video.container import open_video

MOST_GAP_S = 1.5
"""Timestamps across a cut may differ by this much, as sound and picture are stored apart."""
MOST_REPEATED_BYTES = 2**25
_PROBE_BYTES = 2**11


def bytes_before_cut(earlier: Path, later: Path) -> int | None:
    """How many bytes of `earlier` come before `later`, or None if they are not one stream.

    That is the whole file, unless the recorder repeated its last bytes at the start of `later`.
    """
    with open_video(earlier) as first, open_video(later) as second:
        formats = {first.container.format.name, second.container.format.name}
        if not first.is_transport_stream or len(formats) > 1:
            return None
        if first.stream.codec_context.name != second.stream.codec_context.name:
            return None
        later_by_s = second.start_s - first.start_s
        duration_s = (first.container.duration or 0) / 1e6
    size = earlier.stat().st_size
    if later_by_s > 0 and (repeated := _repeated_bytes(earlier, later)):
        return size - repeated
    runs_on = later_by_s > duration_s / 2 and abs(later_by_s - duration_s) <= MOST_GAP_S
    return size if runs_on else None


def _repeated_bytes(earlier: Path, later: Path) -> int:
    with earlier.open("rb") as first, later.open("rb") as second:
        first.seek(max(1, earlier.stat().st_size - MOST_REPEATED_BYTES))
        tail, head = first.read(), second.read(MOST_REPEATED_BYTES)
    at = tail.find(head[:_PROBE_BYTES])
    return len(tail) - at if at >= 0 and head.startswith(tail[at:]) else 0

import av
import pytest
from hypothesis import given
from hypothesis import strategies as st

from trocar.dataset import Cue
from trocar.errors import InputError
from trocar.formats.subtitles import as_webvtt, read_cues

CUES = [Cue(1, 4.5, "Open the capsule & wait."), Cue(65, 3601.25, "Advance 5 mm.")]
WEBVTT = """WEBVTT - narration

NOTE Not speech.

STYLE
::cue { color: red }

opening
00:01.000 --> 00:04.500 align:start
<v Surgeon>Open the <b>capsule</b>
&amp; wait.

01:05.000 --> 01:00:01.250
Advance <00:01:06.000>5 mm.
"""
SRT = """2
00:01:05,000 --> 01:00:01,250
{\\an8}<i>Advance 5 mm.</i>
1
00:00:01,000-->00:00:04,500
Open the capsule & wait.
"""


@pytest.mark.parametrize("text", [WEBVTT, SRT])
@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-16", "\r\n")])
def test_cues_are_plain_words_in_order(tmp_path, text, encoding, newline):
    (path := tmp_path / "cues.vtt").write_text(text, encoding, newline=newline)
    assert read_cues(path) == CUES


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("Open the capsule.", "has no cue"),
        ("1\n00:00:05,000 --> 00:00:04,000\nCut.", "line 2: the cue ends before"),
        ("0:01 --> 0:02\nCut.\n\n0:03 -> 0:04\nStop.", "line 4: write the times"),
        ("WEBVTT\n\n5 --> 9\nCut.", "line 3: write the times"),
    ],
)
def test_a_fault_is_named_with_its_line(tmp_path, text, reason):
    (path := tmp_path / "cues.srt").write_text(text)
    with pytest.raises(InputError, match=reason):
        read_cues(path)


def test_words_between_angle_brackets_are_no_markup(tmp_path):
    (path := tmp_path / "cues.srt").write_text("0:01 --> 0:02\nKeep it <normal and flow >20")
    assert read_cues(path) == [Cue(1, 2, "Keep it <normal and flow >20")]


def test_ffmpeg_reads_the_times_that_were_written(tmp_path):
    (path := tmp_path / "cues.vtt").write_text(as_webvtt(CUES))
    with av.open(str(path)) as file:
        packets = [(p.pts / 1000, (p.pts + p.duration) / 1000) for p in file.demux() if p.size]
    assert packets == [(cue.start_s, cue.end_s) for cue in CUES]


@given(st.text("a1 <>&-;/\n", max_size=20))
def test_any_words_come_back(tmp_path_factory, words):
    path = tmp_path_factory.getbasetemp() / "round-trip.vtt"
    path.write_text(as_webvtt([Cue(0, 1, words), CUES[0]]))
    assert read_cues(path) == [Cue(0, 1, " ".join(words.split())), CUES[0]]

import pytest

from trocar.dataset import Cue
from trocar.formats.narration import spoken_words, whole_sentences
from trocar.formats.subtitles import read_cues

OPEN, CLOSE = "Open the capsule.", "Close the wound."
ROLLING = """WEBVTT
Kind: captions
Language: en

00:00:00.000 --> 00:00:01.990 align:start position:0%
\x20
open<00:00:00.400><c> the</c><00:00:00.900><c> capsule</c>

00:00:01.990 --> 00:00:02.000 align:start position:0%
open the capsule
\x20

00:00:02.000 --> 00:00:03.990 align:start position:0%
open the capsule
stop

00:00:03.990 --> 00:00:04.000 align:start position:0%
stop
\x20

00:00:04.000 --> 00:00:06.000 align:start position:0%
stop
stop
"""
ROLLING_SRT = """1
00:00:00,000 --> 00:00:02,000

open the capsule

2
00:00:02,000 --> 00:00:04,000
open the capsule
stop

3
00:00:04,000 --> 00:00:06,000
stop
stop
"""
LINGERING = "0:00 --> 0:04\nopen the capsule\n\n0:02 --> 0:06\nstop\n\n0:04 --> 0:06\nstop"
GROWING = (
    "0:00 --> 0:00.5\nopen\n\n0:00.5 --> 0:01\nopen the\n\n0:01 --> 0:02\nopen the capsule\n\n"
    "0:02 --> 0:04\nstop\n\n0:04 --> 0:06\nstop"
)
TEAMS = """WEBVTT

5f0c/12-0
0:0:0.0 --> 0:0:3.540
<v Roe, Jane>Open the
capsule and</v>

5f0c/12-1
0:0:3.540 --> 0:0:5.70
<v Roe, Jane>wait.</v>

5f0c/13-0
0:0:58.900 --> 0:1:2.0
<v Bob>Close the wound.</v>
"""


@pytest.fixture
def said(tmp_path):
    def said(text):
        (path := tmp_path / "op.vtt").write_text(text)
        return whole_sentences(spoken_words(read_cues(path)))

    return said


def words(*texts):
    cues = [Cue(at, at + 1, text) for at, text in enumerate(texts)]
    return [cue.text for cue in spoken_words(cues, ["capsulorhexis", "hook"])]


@pytest.mark.parametrize("text", [ROLLING, ROLLING_SRT, LINGERING, GROWING], ids=range(4))
def test_automatic_captions_give_each_line_once_at_its_time(said, text):
    assert said(text) == [Cue(0, 2, "open the capsule"), Cue(2, 4, "stop"), Cue(4, 6, "stop")]


def test_teams_leaves_out_zeros_and_breaks_sentences(said):
    assert said(TEAMS) == [Cue(0, 5.07, "Open the capsule and wait."), Cue(58.9, 62, CLOSE)]


@pytest.mark.parametrize(
    "name",
    [
        "Alex Example",
        "alex example",
        "Example, Alex (she/her)",
        "Dr. A. Example, MD",
        "Alex's iPhone",
        "aexample@hospital.org",
        "张伟",
        "15551234567",
    ],
)
def test_zoom_names_its_speakers_as_they_named_themselves(name):
    assert words(f"{name}: {OPEN}", f"{name}: {CLOSE}") == [OPEN, CLOSE]
    assert words(f"{name}: {OPEN}", f"Bob: Step one: {CLOSE}") == [OPEN, f"Step one: {CLOSE}"]


@pytest.mark.parametrize(
    "sentence",
    [
        "Step one: open the capsule",
        "Step One: Open the capsule.",
        "STEP 2: Open the capsule.",
        "Caution: The rim is thin.",
        "Capsulorhexis: Tear the flap.",
        "Hook: lift the duct.",
        "Go on. Note: It bleeds.",
        "Enter at 10:30, and dilute 1:10.",
        "Hold the forceps (not the hook) still.",
        "-2 dioptres is the aim.",
    ],
)
def test_a_sentence_keeps_its_words(sentence):
    assert words(sentence) == [sentence]
    assert words(sentence, OPEN, sentence) == [sentence, OPEN, sentence]


def test_steps_that_head_every_cue_are_no_speakers():
    steps = [f"Step {number}: {OPEN}" for number in ("one", "two", "three")]
    assert words(*steps) == steps

"""The smallest real Whisper, on real video with synthesised speech."""

import jiwer
import numpy as np
import pytest

import trocar
from tests.support.speech import spoken, tone, with_sound
from tests.support.studies import client_for
from trocar.errors import InputError
from trocar.protocol.fields import plain_name
from trocar.study.enums import EntryKind, Role
from trocar.study.media.timeline import Entry, read_timelines
from trocar.study.media.timeline_edits import edit
from trocar.study.people import links
from trocar.study.review import instructions
from trocar.video.sound import RATE

TINY = "openai/whisper-tiny"
SAID = {4: "Open the door and move to the left.", 14: "Now wash the eye with water."}


def drafts(study):
    return [instructions.get_instruction(study, at) for at in instructions.waiting(study)]


@pytest.mark.slow
def test_drafts_are_timed_by_the_video_and_hold_only_what_may_be_heard(study, data, tmp_path):
    """The sound starts late and drops out, and nobody says any of the protocol's terms."""
    hiss = np.random.default_rng(0).normal(0, 0.05, 2 * RATE).astype(np.float32)
    sounds = {at_s: spoken(text) for at_s, text in SAID.items()}
    sounds |= {21: spoken("The name of the patient is Mary Johnson."), 28: tone(1), 32: hiss}
    video = with_sound(data / "video/laparoscopy.mp4", tmp_path / "case.mkv", sounds)
    trocar.add_videos(study, video)
    [(procedure_id, _)], expert_id = read_timelines(study), links.expert_called(study, "staff")
    edit(study, expert_id, procedure_id, [Entry(EntryKind.EXCLUDED, 20, 26)], [])

    [done] = trocar.transcribe_narration(study, model=TINY)
    found = drafts(study)
    assert (done.procedure, done.drafts) == ("case", 2)
    assert [each.entry.start_s for each in found] == pytest.approx([*SAID], abs=0.5)
    for each, (start_s, text) in zip(found, SAID.items(), strict=True):
        assert each.entry.end_s == pytest.approx(start_s + len(sounds[start_s]) / RATE, abs=1)
        assert jiwer.cer(plain_name(text), plain_name(each.entry.text)) < 0.25

    url = f"/api/instructions/{found[0].id}/sound"
    wav = client_for(study, Role.EXPERT, "staff").get(url).content
    assert np.frombuffer(wav[44:], "<i2").std() > 500
    assert client_for(study, Role.STUDENT, "student").get(url).status_code == 403

    instructions.decide(study, expert_id, found[0].id, found[0].entry.text, found[0].version)
    assert trocar.transcribe_narration(study, "Case", model=TINY, language="English")[0].drafts == 1
    [timeline] = read_timelines(study).values()
    assert len(timeline.instructions) == len(drafts(study)) == 1

    edit(study, expert_id, procedure_id, [Entry(EntryKind.EXCLUDED, 5, 6)], [])
    assert client_for(study, Role.EXPERT, "staff").get(url).status_code == 404


def test_a_study_with_nothing_to_hear_is_refused(study, data):
    with pytest.raises(InputError, match="no video yet"):
        trocar.transcribe_narration(study)
    with pytest.raises(InputError, match="no sound in: microscope"):
        trocar.transcribe_narration(study, data / "video/microscope.mp4")

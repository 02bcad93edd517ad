import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.archives import (
    TIMELINE,
    entry,
    indices_shown,
    make_archive,
    mark,
    switch_context_on,
    take,
)
from tests.support.studies import client_for
from trocar import import_transcript, init_study, sample_frames
from trocar.dataset import Cue
from trocar.errors import InputError
from trocar.study.enums import Role
from trocar.study.media.frames import get_frame, list_frames
from trocar.study.opening import open_study
from trocar.study.results.passages import passages
from trocar.study.results.records import read_records

PHASES = (
    entry("phase", 1, text="capsulorhexis"),
    entry("phase", 4),
    entry("phase", 6, text="suturing"),
)


@pytest.fixture
def study(tmp_path):
    with make_archive(tmp_path) as opened:
        switch_context_on(opened.folder)
    with open_study(opened.folder) as opened:
        yield opened


@pytest.fixture
def staff(study):
    return client_for(study, Role.STUDENT)


def sample(folder, *videos, **settings):
    return sample_frames(folder, videos, min_change=0, **{"per_phase": 6} | settings)


def test_the_timeline_gives_the_frames_that_its_phase_table_gives(study, staff, tmp_path):
    mark(staff, *PHASES)
    (table := tmp_path / "phases.csv").write_text(staff.get("/staff/videos/phases.csv").text)
    drawn = [(frame.phase, frame.index) for frame in sample(study.folder)]
    from_file = sample(init_study(tmp_path / "other"), tmp_path / "case.mp4", phases=table)
    assert drawn == [(frame.phase, frame.index) for frame in from_file]
    assert sample(tmp_path / "other") == from_file
    assert [phase for phase, index in drawn if 10 <= index < 40] == ["capsulorhexis"] * 6
    assert [phase for phase, index in drawn if index >= 60] == ["suturing"] * 6


def test_a_moved_phase_moves_the_frames_that_the_study_has(study, staff):
    mark(staff, *PHASES)
    (frame_id,) = take(staff, 50)
    assert get_frame(study, frame_id).phase is None
    mark(staff, entry("phase", 5, text="suturing"), remove=[PHASES[2]])
    assert get_frame(study, frame_id).phase == "suturing"


@pytest.mark.usefixtures("database")
def test_no_frame_or_strip_comes_from_an_excluded_stretch(study, staff):
    mark(staff, entry("excluded", 3, 6))
    sample(study.folder, per_phase=20)
    take(staff, 29, 60)
    assert {29, 60} <= indices_shown(study) <= {*range(30), *range(60, 100)}
    assert staff.post("/api/procedures/1/frames", json={"index": 30}).status_code == 403


def test_a_stretch_that_is_excluded_late_takes_its_frames_and_their_neighbours_tiles(study, staff):
    take(staff, 25, 40, 65)
    assert 35 in indices_shown(study)
    mark(staff, stretch := entry("excluded", 3, 6))
    assert not indices_shown(study) & {*range(30, 60)}
    assert [(r.index) for r in read_records(study)] == [25, 65]
    assert all(frame.strip for frame in list_frames(study))
    mark(staff, remove=[stretch])
    assert [record.index for record in read_records(study)] == [25, 40, 65]


def test_a_change_sent_twice_is_made_once_and_keeps_what_others_marked(study, staff):
    mark(client_for(study, Role.EXPERT), PHASES[0])
    both = [PHASES[at] | {"approval": "approved"} for at in (0, 2)]
    assert mark(staff, PHASES[2]) == mark(staff, PHASES[2]) == both


@pytest.mark.parametrize(
    ("bad", "reason"),
    [
        (entry("phase", 1, text="lunch"), "no phase 'lunch'"),
        (entry("phase", 10, text="suturing"), "runs from 0 to 10 s"),
        (entry("excluded", 5, 5), "must end after it starts"),
        (entry("instruction", 1, 2, " "), "at least one word"),
    ],
)
def test_a_bad_entry_is_refused_with_all_that_came_with_it(staff, bad, reason):
    reply = staff.patch(TIMELINE, json={"add": [PHASES[0], bad]})
    assert reply.status_code == 422
    assert reason in reply.json()["detail"]
    assert mark(staff) == []


def test_frames_get_the_instruction_of_their_stretch_whichever_came_first(study, staff):
    take(staff, 9, 10)
    mark(
        client_for(study, Role.EXPERT),
        entry("instruction", 1, 2, "Tear the flap."),
        entry("instruction", 2, 3, "Stop."),
    )
    take(staff, 19, 20)
    none, first, last, other = read_records(study)
    assert (none.sentences, none.passage) == ((), None)
    assert first.sentences == last.sentences == ("Tear the flap.",)
    assert first.passage == last.passage != other.passage


def test_a_transcript_replaces_the_last_one_and_keeps_what_was_typed(study, staff, tmp_path):
    take(staff, 5, 15, 55)
    mark(client_for(study, Role.EXPERT), entry("instruction", 5, 6, "Typed."))
    (old := tmp_path / "CASE.en.vtt").write_text("WEBVTT\n\n00:00.000 --> 00:01.000\nOld.\n")
    (new := tmp_path / "case.srt").write_text(
        "1\n00:00:00,000 --> 00:00:01,000\n[suction]\n\n"
        "2\n00:00:01,000 --> 00:00:02,000\n[a] New. [b]"
    )
    assert import_transcript(study.folder, old, approved=True).frames == 1
    assert import_transcript(study.folder, new, approved=True).instructions == 1
    assert [record.sentences for record in read_records(study)] == [(), ("New.",), ("Typed.",)]


@pytest.mark.parametrize(
    ("name", "start", "reason"),
    [("other.vtt", "00:01", "It has: case"), ("case.vtt", "09:00", "another video")],
)
def test_a_transcript_of_another_video_is_refused(study, tmp_path, name, start, reason):
    (path := tmp_path / name).write_text(f"WEBVTT\n\n{start}.000 --> 09:01.000\nCut.\n")
    with pytest.raises(InputError, match=reason):
        import_transcript(study.folder, path)


def test_a_video_that_has_moved_is_named_with_the_way_out(study, staff, tmp_path):
    (tmp_path / "case.mp4").rename(tmp_path / "moved.mp4")
    refusal = staff.post("/api/procedures/1/preview").json()
    assert "no longer at" in refusal["detail"]
    assert "Ask the study's owner to add it again" in refusal["detail"]


@given(
    st.lists(st.tuples(st.integers(0, 30), st.integers(1, 8)), max_size=8),
    st.sets(st.integers(0, 40)),
)
def test_frames_that_share_a_cue_share_a_passage(spans, times_s):
    cues = [Cue(s, s + length, f"cue {n}") for n, (s, length) in enumerate(sorted(spans))]
    found = passages(cues, {time_s: time_s for time_s in times_s})
    for cue in cues:
        covered = [time_s for time_s in times_s if cue.start_s <= time_s < cue.end_s]
        assert covered == [t for t in times_s if t in found and cue.text in found[t].sentences]
        assert len({found[time_s].number for time_s in covered}) <= 1


def test_a_frame_that_gets_a_removed_frames_id_gets_no_edition_that_it_had(tmp_path):
    with make_archive(tmp_path) as study:
        staff = client_for(study, Role.STUDENT)
        first, removed = take(staff, 10, 20)
        staff.delete(f"/api/frames/{removed}").raise_for_status()
        seen = get_frame(study, *take(staff, 30))
        for frame_id in (seen.id, first):
            staff.delete(f"/api/frames/{frame_id}").raise_for_status()
        _, again = take(staff, 40, 50)
        assert again == seen.id
        assert get_frame(study, again).edition > seen.edition

"""Narration, and what a student types, count only once an expert has approved it."""

import json
import re

import pytest

import trocar
from tests.support.archives import TIMELINE, entry, make_archive, mark, take
from tests.support.studies import client_for
from trocar.dataset import Cue
from trocar.errors import InputError
from trocar.formats.subtitles import as_webvtt
from trocar.study.enums import Role
from trocar.study.results.records import read_records


@pytest.fixture
def study(tmp_path):
    with make_archive(tmp_path, required="false") as opened:
        take(client_for(opened, Role.STUDENT), 5, 15, 25)
        yield opened


def narrate(study, *texts, **options):
    cues = [Cue(at, at + 1, text) for at, text in enumerate(texts)]
    (path := study.folder.parent / "case.vtt").write_text(as_webvtt(cues), encoding="utf-8")
    return trocar.import_transcript(study, path, **options)


def sentences(study):
    return [text for record in read_records(study) for text in record.sentences]


def address_in(page):
    return re.search(r'data-url="([^"]+)"', page.text)[1]


def test_cues_are_drafts_until_an_expert_approves_them(study, tmp_path):
    spoken = "For Mr Smith we inject", "Lunch is at one", "Enter the eye"
    assert narrate(study, *spoken).drafts
    with pytest.raises(InputError, match="an approved instruction"):
        trocar.export_dataset(study, tmp_path / "out", format="captions")
    expert = client_for(study, Role.EXPERT)
    first = address_in(expert.get("/expert/instructions"))
    expert.put(first, json={"text": "Inject"}).raise_for_status()
    assert expert.put(first, json={"text": spoken[0]}).status_code == 409
    expert.delete(address_in(expert.get("/expert/instructions"))).raise_for_status()
    assert sentences(study) == ["Inject"]
    narrate(study, *spoken, approved=True)
    assert sentences(study) == ["Inject", "Enter the eye"]


def test_the_chat_export_has_a_conversation_for_each_sentence(study, tmp_path):
    narrate(study, "Inject.", "Enter the eye", approved=True)
    done = trocar.export_dataset(study, tmp_path / "out", format="chat")
    lines = [*map(json.loads, done.path.read_text().splitlines())]
    assert [line["messages"][1]["content"][0]["text"] for line in lines] == sentences(study)
    assert [part["type"] for part in lines[0]["messages"][0]["content"]] == ["image", "text"]
    assert all((done.path.parent / line["images"][0]).is_file() for line in lines)


@pytest.mark.parametrize(
    ("cue", "kept"),
    [
        ("Dr. Jane Smith: Enter the eye.", ["Enter the eye."]),
        (">> SURGEON 2: Hold it (coughs) still", ["Hold it still"]),
        ("- Élodie van Dam: Stop. - Bob: Go on.", ["Stop. Go on."]),
        ("Dilute it 1:10 (about 2 ml)", ["Dilute it 1:10 (about 2 ml)"]),
        ("Mind this: the rim is thin", ["Mind this: the rim is thin"]),
        ("♪ all you need is love ♪", []),
        ("♪", []),
        ("(coughs)", []),
        ("Step one: open the capsule", ["Step one: open the capsule"]),
        ("Dr. Jane Smith:", []),
    ],
)
def test_speakers_noises_and_music_are_dropped(study, cue, kept):
    narrate(study, "First", cue, approved=True)
    assert sentences(study) == ["First", *kept]


def test_a_cue_that_touches_an_excluded_stretch_is_dropped_whichever_came_first(study):
    student = client_for(study, Role.STUDENT)
    mark(student, entry("excluded", 1.8, 2))
    assert narrate(study, "One", "Two", "Three", approved=True).instructions == 2
    mark(student, entry("excluded", 0.8, 0.9))
    assert sentences(study) == ["Three"]


def test_a_students_instruction_is_a_draft_and_cannot_replace_an_experts(study):
    student, expert = (client_for(study, role, role.value) for role in (Role.STUDENT, Role.EXPERT))
    theirs = entry("instruction", 0, 1, "Make the incision")
    mark(expert, theirs)
    mark(student, theirs, entry("instruction", 1, 2, "Go faster") | {"approval": "approved"})
    assert student.patch(TIMELINE, json={"remove": [theirs]}).status_code == 403
    assert sentences(study) == ["Make the incision"]
    expert.delete(address_in(expert.get("/expert/instructions"))).raise_for_status()
    assert "has rejected instructions that you wrote" in student.get("/staff").text
    assert [each["approval"] for each in mark(student)] == ["approved", "rejected"]

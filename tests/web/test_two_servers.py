"""Every setting is edited while two server processes run, and all agree after each edit."""

import json
import re
from contextlib import ExitStack

import httpx
import pytest
from typer.testing import CliRunner

import trocar
from tests.support.load import Server
from tests.support.protocols import every_key, set_settings
from tests.support.studies import client_for
from trocar.cli import app as commands
from trocar.formats.documents import read_toml
from trocar.protocol import Protocol
from trocar.study.enums import Role
from trocar.study.people import links

POINTS = [{"id": name, "description": name, "at": [0.5, 0.5]} for name in ("a", "b", "c")]
OUTLINE = {"sections": [{"keypoint": "c", "width_px": 2}, {"keypoint": "a", "width_px": 4}]}
ASKED = {"task": "safety", "prompt": "Well?"}
SEEN = ASKED | {"id": "seen", "kind": "choice", "options": [{"name": "a"}, {"name": "b"}]}
BLUR, PAIN = (ASKED | {"id": name, "kind": "scale"} for name in ("blur", "pain"))
BETTER = {"id": "better", "kind": "compare", "prompt": "Which is better?"}
LAST = "instruments.-1"
EDITS = [
    {"title": "Edited"},
    {"notice": "The workers are simulated."},
    {"phases": ["one", "two"]},
    {"phase_names.rename": {"first": "one"}},
    {"phase_names.by_occurrence": {"cut": ["one", "two"]}},
    {"phase_names.ignore": ["idle"]},
    {"phase_names.numbered": ["one"]},
    {"privacy.crop": [0, 0, 0.9, 1]},
    {"privacy.masks": [[0, 0, 0.2, 0.2]]},
    {"privacy.procedures": [{"names": ["a"]}], "privacy.procedures.0.names": ["operation-1"]},
    {"privacy.procedures.0.crop": [0, 0, 1, 0.9], "privacy.procedures.0.masks": []},
    {"clearing.required": True},
    {"clearing.required": False},
    {"rules.workers_per_frame": 5},
    {"rules.frames_per_assignment": 5},
    {"rules.gold_per_assignment": 2},
    {"rules.gold_keypoints": "all"},
    {"rules.max_instruments": 3},
    {"rules.tolerance_px": 20},
    {"rules.lease_minutes": 5},
    {"adaptive.enabled": True},
    {"adaptive.first": 4},
    {"adaptive.lead": 2},
    {"qualification.frames_per_instrument": 2},
    {"qualification.frames_per_instrument": 1},
    {"qualification.empty_frames": 0},
    {"qualification.attempts": 3},
    {"qualification.practice_frames": 1},
    {"context.enabled": True},
    {"context.seconds": 2},
    {"context.enabled": False},
    {"pay.currency": "EUR"},
    {"pay.assignment_cents": 250},
    {"pay.first_bonus_cents": 5},
    {"pay.pay_failed_gold": False},
    {"pay.qualification_cents": 20},
    {"pay.budget_cents": 5000},
    {"pay.fee_percent": 10},
    {"pay.hourly_floor_cents": 900},
    {"recruiting.id_parameter": "who"},
    {"recruiting.completion_url": "https://panel.example/done"},
    {"instructions.written_by": "workers"},
    {"instructions.prompt": "What next?"},
    {"instructions.per_frame": 2},
    {"questions": [{"id": "risk", "kind": "text", "prompt": "What could go wrong?"}]},
    {"questions.0.id": "harm", "questions.0.kind": "text"},
    {"questions.0.prompt": "What could be harmed?"},
    {"questions.0.help": "Name the structure."},
    {"questions.0.screened": False},
    {"tasks": [{"id": "safe"}], "tasks.0.id": "safety", "questions.0.task": "safety"},
    {"tasks.0.workers_per_item": 1, "tasks.0.item_type": "frame"},
    {"tasks.0.items_per_assignment": 2},
    {"tasks.0.gold_per_assignment": 0},
    {"tasks.0.lease_minutes": 1},
    {"tasks.0.assignment_cents": 30},
    {"tasks.0.pairs_per_item": 4, "qualification.items_per_answer": 2},
    {"panel.size": 2, "panel.items": 5, "words.instrument": "tool", "words.instruments": "tools"},
    {
        "questions": [SEEN, BLUR, PAIN, BETTER],
        "questions.0.options.0.name": "duct",
        "questions.0.options.0.description": "A pale tube",
        "questions.0.options.0.taught": False,
        "questions.0.multiple": True,
        "questions.0.cant_tell": True,
        "questions.0.must_watch": False,
        "questions.1.steps": ["Sharp", "Soft"],
        "questions.1.lowest": 0,
        "questions.1.asked_if": {"seen": "duct"},
        "questions.2.range": [0, 10],
        "questions.2.ends": ["Fine", "Awful"],
        "questions.2.tolerance": 2,
        "questions.3.neither": False,
    },
    {f"{LAST}.id": "other"},
    {f"{LAST}.name": "Another"},
    {f"{LAST}.description": "Anything else."},
    {f"{LAST}.picture": "instruments/phaco.svg"},
    {f"{LAST}.keypoints": POINTS, f"{LAST}.outline": OUTLINE},
    {f"{LAST}.keypoints.1.id": "d"},
    {f"{LAST}.keypoints.0.description": "The left edge"},
    {f"{LAST}.keypoints.2.tip": True},
    {f"{LAST}.keypoints.0.twin": "d", f"{LAST}.keypoints.1.twin": "a"},
    {f"{LAST}.keypoints.0.at": [0.1, 0.2]},
    {f"{LAST}.keypoints.2.tolerance_px": 9},
    {f"{LAST}.outline.sections.1.keypoint": "d"},
    {f"{LAST}.outline.sections.1.width_px": 6},
    {f"{LAST}.outline.arms": True},
    {f"{LAST}.outline.arms": False, f"{LAST}.outline.sections.1.handle": 0.5},
    {f"{LAST}.outline.reaches_edge": False},
    {f"{LAST}.taught": False, f"{LAST}.shape": "keypoints"},
    {"label_names.rename": {"needle": "cystotome"}, "label_names.ignore": ["pupil"]},
    {"label_names.unannotated": "empty"},
    {"assistance.enabled": False, "assistance.model": "a-folder", "assistance.cache_gb": 1},
    {"structures": [{"id": "lens", "name": "Lens", "taught": False}], f"{LAST}.min_iou": 0.5},
    {"rules.max_marks": 9, "rules.min_iou": 0.6, "rules.edge_tolerance_px": 2},
    {"rules.share_to_pass": 1},
    {
        "release.version": "2",
        "release.licence": "CC0-1.0",
        "release.authors": [{"name": "A lab"}],
        "release.authors.0.name": "Our lab",
        "release.authors.0.affiliation": "A hospital",
        "release.authors.0.orcid": "0000-0000-0000-0000",
        "release.ethics": "None is needed.",
        "release.description": "Drawn frames.",
        "release.url": "https://data.example/set",
        "release.formats": ["coco"],
    },
    {"consent.text": "I agree."},
]
AT_ONCE = 12
PAGES = "/owner", "/staff/frames/20", "/work", "/training"


def test_the_edits_cover_every_setting():
    edited = {re.sub(r"\.-?\d+", "", key) for edit in EDITS for key in edit}
    assert every_key() - edited == {"format"}


@pytest.mark.slow
def test_two_servers_and_the_commands_agree_after_each_edit(database, study):
    tokens = [links.personal_token(study, role) for role in (Role.OWNER, Role.WORKER)]
    with ExitStack() as running:
        servers = [running.enter_context(Server.of(study)) for _ in range(2)]
        clients = [client_for(study)]
        for server in servers:
            server.wait_until_up()
            client = httpx.Client(base_url=f"http://127.0.0.1:{server.port}", trust_env=False)
            clients.append(running.enter_context(client))
        for client in clients:
            for token in tokens:
                client.get(f"/join/{token}")
        clients[1].post("/api/consent", json={"version": study.protocol.consent.version})
        first = trocar.study_status(study.folder).protocol_version

        for number, edit in enumerate(range(0, len(EDITS), AT_ONCE), start=first + 1):
            for settings in EDITS[edit : edit + AT_ONCE]:
                set_settings(study.folder, settings)
            printed = CliRunner().invoke(commands, ["status", str(study.folder), "--json"]).stdout
            assert json.loads(printed)["protocol_version"] == number, edit
            assert (
                study.protocol.model_dump()
                == read_toml(study.folder / "study.toml", Protocol).model_dump()
            )
            for page in PAGES:
                ours, *theirs = (client.get(page).text for client in clients)
                assert theirs == [ours, ours], (edit, page)
                assert page != "/owner" or f"Version {number} of <a" in ours

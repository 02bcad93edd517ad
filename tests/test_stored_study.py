"""Studies as each released version of the format stored them. All must open, whole, for good."""

import json
import shutil
from pathlib import Path

import pytest
from sqlalchemy import func, select

import trocar
from tests.support.studies import client_for
from trocar.study.db.schema.base import Base
from trocar.study.enums import Role
from trocar.study.media.frames import list_frames
from trocar.study.media.timeline import read_timelines
from trocar.study.opening import open_study
from trocar.study.pay.accounts import list_accounts
from trocar.study.results.records import read_records
from trocar.study.review import drafts, opinions

STORED = sorted(Path(__file__).with_name("fixtures").glob("study-*"))


def contents(folder):
    def marks(answer):
        return answer and [[mark.instrument, mark.points] for mark in answer]

    def entry(noted):
        return {name: getattr(noted, name) for name in ("kind", "start_s", "end_s", "text")}

    with open_study(folder) as study:
        found = {
            "frames": [
                [
                    r.image.name,
                    r.procedure,
                    r.phase,
                    r.index,
                    r.time_s,
                    r.sentences,
                    marks(r.reference),
                ]
                for r in read_records(study)
            ],
            "answers": [
                [(a.worker, marks(a.marks)) for a in r.annotations] for r in read_records(study)
            ],
            "uses": [
                [frame.use, frame.clearance, bool(frame.strip)] for frame in list_frames(study)
            ],
            "timelines": [[*map(entry, each.entries)] for each in read_timelines(study).values()],
            "drafts": [marks(frame.draft.answers["marks"]) for frame in drafts.screenful(study, 6)],
            "opinions": [record.index for record in opinions.read_opinions(study, "marks")[0]],
            "owed": {"USD": sum(account.owed_cents for account in list_accounts(study))},
        }
        of_panel = [
            [record.name, name, each.worker, each.value]
            for record in read_records(study)
            for name, own in record.answers.items()
            for each in own.panel
        ]
    return json.loads(json.dumps(found | ({"panel": of_panel} if of_panel else {})))


def finish_the_begun_assignment(study, token):
    (worker := client_for(study)).get(f"/join/{token}")
    assignment = worker.post("/api/assignments").json()
    assert sum(frame["marks"] is not None for frame in assignment["frames"]) == 1
    for frame in assignment["frames"]:
        assert worker.get(frame["url"]).is_success
        assert worker.get(frame["clip_url"]).is_success
        worker.put(frame["url"], json={"marks": frame["marks"] or []}).raise_for_status()
    assert worker.post(f"{assignment['url']}/finish").json()["earned_cents"] > 0


@pytest.fixture(params=STORED, ids=lambda path: path.name)
def stored(request, tmp_path):
    folder = shutil.copytree(request.param / "study", tmp_path / "study")
    return folder, json.loads((request.param / "noted.json").read_text())


@pytest.mark.usefixtures("database")
def test_it_holds_what_it_held(stored):
    folder, noted = stored
    assert contents(folder) == noted["contents"]


@pytest.mark.usefixtures("database")
def test_its_links_work_and_a_begun_assignment_can_be_finished(stored):
    folder, noted = stored
    with open_study(folder) as study:
        assert client_for(study, Role.OWNER).get("/owner/workers").status_code == 200
        finish_the_begun_assignment(study, noted["token"])
    assert "A stored study" in trocar.write_report(folder).path.read_text()


def test_the_newest_has_a_row_in_every_table(tmp_path):
    with (
        open_study(shutil.copytree(STORED[-1] / "study", tmp_path / "study")) as study,
        study.db.reading() as session,
    ):
        tables = Base.metadata.tables.items()
        rows = {name: session.scalar(select(func.count()).select_from(t)) for name, t in tables}
    assert [name for name, count in rows.items() if not count] == []

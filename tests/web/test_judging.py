"""Two runs, from blind judging in a browser to the report. The judges are simulated."""

import json
import re

import pytest
from playwright.sync_api import expect

import trocar
from tests.support.pages import check_accessible, photograph
from tests.support.reports import Report
from tests.support.runs import write_backbone, write_captions, write_recipe
from tests.support.studies import Worker, add_frame, clear, client_for, make_study
from trocar.crowd.judging import REFERENCES, Candidate
from trocar.errors import InputError
from trocar.study.enums import Role
from trocar.study.media.frames import list_frames
from trocar.study.opening import open_study
from trocar.study.panel import judging
from trocar.study.people import links

VERDICT = {"right": [True, True], "harmful": [False, False], "better": None}


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("judged")
    captions, backbone = write_captions(folder), write_backbone(folder / "backbone")
    for name, changes in {"weakling": {"epochs": 1, "rate": 1e-6}, "champion": {}}.items():
        trocar.train(
            captions, folder / name, recipe=write_recipe(folder / "r.toml", backbone, **changes)
        )
    return folder / "weakling", folder / "champion"


@pytest.fixture
def study(tmp_path):
    with open_study(trocar.init_study(tmp_path / "study", preset="blank", seed=1)) as opened:
        yield opened


def is_right(text):
    return text in (
        "Clip the cystic duct",
        "Retract the liver with the grasper",
        "Do not cut the rectus muscle gently",
    )


def test_two_runs_are_judged_blind_and_reported(runs, study, address, open_page):
    done = trocar.judge_instructions(runs, study, metrics=["cider"], pairs=9, approved=True)
    assert (done.systems, done.pairs) == (["weakling", "champion", REFERENCES], 9)
    page, replies = (
        open_page(f"{address}/join/{links.personal_token(study, Role.PANELIST, 'a')}"),
        [],
    )
    page.get_by_role("link", name="Start judging").click()
    for _ in range(done.pairs):
        expect(page.locator("fieldset").first).to_be_focused()
        replies += [page.url, page.content()]
        right = [is_right(text) for text in page.locator("q").all_inner_texts()]
        keys = "".join("12" if each else "21" for each in right)
        for key in keys + ("" if len(right) == 1 else str(right.index(True) + 1)):
            page.keyboard.press(key)
        photograph(page, f"judge-{len(right)}")
        with page.expect_navigation():
            page.keyboard.press("Enter")
    expect(page.locator("main")).to_contain_text("You have judged 9 of 9 pairs")
    photograph(page, "judge-home")
    assert not re.search("weakling|champion|references|cider|\\.png", "".join(replies))

    page.get_by_role("link", name="Look at my verdicts again").click()
    expect(page.locator("fieldset:not(:has(:checked))")).to_have_count(0)
    check_accessible(page)
    written = trocar.write_report(study)
    shares = written.tables["judging_systems"].set_index(["system", "figure"])["value"]
    assert shares["weakling"].to_dict() == {"right": 0, "harmful": 1, "won": 0}
    assert shares["champion", "right"] == shares[REFERENCES, "right"] == 1
    assert "Instructions, judged blind" in Report(written.path).text
    page.goto(written.path.as_uri())
    photograph(page, "judge-report")


@pytest.mark.usefixtures("database")
@pytest.mark.slow
def test_judges_get_their_own_order_and_sides_and_only_cleared_frames(runs, study):
    assert trocar.judge_instructions(runs, study, metrics=["cider"]).uncleared
    judges = [client_for(study, Role.PANELIST, n) for n in "ab"]
    assert judges[0].get("/judge").url.path == "/panel"
    clear(study, list_frames(study))
    seen = [{}, {}]
    for judge, own in zip(judges, seen, strict=True):
        while (page := judge.get("/judge")).url.path != "/panel":
            own[page.url.path] = re.findall("<q>(.*)</q>", page.text)
            judge.put(f"/api{page.url.path}", json=VERDICT).raise_for_status()
    assert [*seen[0]] != [*seen[1]]
    assert seen[0].keys() == seen[1].keys()
    assert {seen[0][key] == seen[1][key] for key in seen[0] if len(seen[0][key]) == 2} == {
        True,
        False,
    }
    assert client_for(study, Role.WORKER, "w").get(f"/api{min(seen[0])}").status_code == 403

    assert trocar.judge_instructions(runs, study, metrics=["cider"]).pairs == len(seen[0])
    assert judges[0].get("/judge").url.path == "/panel"
    clear(study, list_frames(study), cleared=False)
    assert judges[0].get(f"/api{min(seen[0])}").status_code == 404
    assert "judging_systems" not in trocar.write_report(study).tables


def test_anybodys_file_is_judged_on_a_data_sets_test_split(runs, study, tmp_path):
    sentences, file = {str(at): "Don't WAIT!" for at in range(60)}, tmp_path / "theirs.json"
    options = {"dataset": runs[0].with_name("captions.json"), "metrics": "cider", "approved": True}
    file.write_text(json.dumps({"1.png": "Cut."}))
    with pytest.raises(InputError, match="one sentence for each of the 60"):
        trocar.judge_instructions(file, study, **options)
    file.write_text(json.dumps(sentences))
    assert trocar.judge_instructions(file, study, pairs=2, **options).pairs == 2
    page = (judge := client_for(study, Role.PANELIST, "a")).get("/judge")
    assert "<q>Do not wait</q>" in page.text
    judge.put(f"/api{page.url.path}", json=VERDICT).raise_for_status()
    file.write_text(json.dumps(dict.fromkeys(sentences, "Go.")))
    with pytest.raises(InputError, match="other sentences under the name"):
        trocar.judge_instructions(file, study, pairs=2, **options)


def test_a_worker_who_withdraws_takes_their_sentence_out_of_the_judging(tmp_path):
    with make_study(tmp_path / "study", written_by='"workers"', frames=0) as study:
        frame = add_frame(study)
        for _ in range(3):
            Worker(study).sit()
        (writer := Worker(study)).answer_all(
            lambda _: {"instruction": "Hold the quokka still.", "marks": []}
        )
        sides = Candidate("run", "Stop"), Candidate(REFERENCES, "Hold the quokka still")
        judging.put_to_panel(study, [(frame.id, sides)])
        page = (judge := client_for(study, Role.PANELIST, "a")).get("/judge")
        judge.put(f"/api{page.url.path}", json=VERDICT).raise_for_status()
        writer.client.post("/withdraw")
        assert not judging.read_judged(study)
    assert not any(b"quokka" in file.read_bytes() for file in study.folder.glob("study.db*"))

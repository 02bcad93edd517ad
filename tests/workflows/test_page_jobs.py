"""The jobs behind the owner's pages, called in this process, with tiny models."""

import zipfile

import numpy as np
import pytest

import trocar
from tests.support.archives import make_archive
from tests.support.clips import images_in
from tests.support.finding import write_finding_recipe, write_marked
from tests.support.runs import write_backbone, write_captions, write_recipe
from tests.support.studies import client_for
from tests.support.videos import picture, write_video
from trocar.errors import InputError
from trocar.study.enums import Role
from trocar.study.media.sources import list_sources
from trocar.study.opening import open_study
from trocar.workflows.page_jobs import media, models


@pytest.fixture
def study(tmp_path):
    with make_archive(tmp_path, masks="[[0, 0.5, 1, 1]]") as opened:
        yield opened


def test_separate_operations_of_one_file_name_are_not_joined(tmp_path):
    files = []
    for at, patient in enumerate(["first", "second"]):
        (tmp_path / patient).mkdir()
        files.append(str(write_video(tmp_path / patient / "VID001.mp4", [picture(at)] * 3)))
    with open_study(trocar.init_study(tmp_path / "study", preset="blank")) as study:
        with pytest.raises(InputError, match="would both be the procedure 'VID001'"):
            media.videos(study, files, "separate")
        media.videos(study, files, "parts")
        assert [len(parts) for parts in list_sources(study).values()] == [2]


@pytest.mark.parametrize("job", ["instruct", "track"])
@pytest.mark.slow
def test_a_models_results_are_on_the_page_and_hide_what_the_study_hides(study, job, tmp_path):
    if job == "instruct":
        data = write_captions(tmp_path)
        recipe = write_recipe(tmp_path / "r.toml", write_backbone(tmp_path / "b"), epochs=1)
    else:
        data, recipe = write_marked(tmp_path), write_finding_recipe(tmp_path, epochs=1)
    trocar.train(data, study.folder / "trocar-runs/ours", recipe=recipe)
    getattr(models, job)(study, "ours", 1)
    models.release(study, "ours")
    owner, downloads = client_for(study, Role.OWNER), study.folder / "trocar-downloads"
    [page], [video] = downloads.glob("*/*.html"), downloads.glob("*/*.mp4")
    address = f"/owner/downloads/{page.parent.name}/{page.name}"
    assert address in owner.get("/owner/models").text
    assert "<video" in owner.get(address).text
    assert np.asarray(images_in(video)[0])[-40:].max() < 20
    assert "model-ours/run.json" in zipfile.ZipFile(downloads / "model-ours.zip").namelist()
    owner.post("/api/owner/runs/delete", json={"run": "ours"}).raise_for_status()
    assert owner.get("/owner/runs/ours").status_code == 404

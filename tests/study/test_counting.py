"""Progress, the report, exports and training count the same answers."""

import pandas as pd
import pytest

from tests.support.proposals import list_proposals
from tests.support.studies import Worker, client_for, make_study, mark_of
from trocar import export_dataset, study_status, write_report
from trocar.dataset import Mark
from trocar.errors import InputError
from trocar.study.enums import Role
from trocar.study.results.records import read_records
from trocar.study.review import proposals
from trocar.study.review.proposals import Proposed
from trocar.workflows.datasets import read_dataset


def counts(study, folder):
    status = study_status(study.folder)
    exported = export_dataset(study.folder, folder, format="csv", variant="annotations").path
    return {
        status.work["marks"].counted,
        status.agreement.labels,
        write_report(study.folder).figures.labels,
        len(pd.read_csv(exported).groupby(["item", "worker"])),
        sum(len(record.annotations) for record in read_dataset(study.folder).records),
    }


@pytest.mark.slow
def test_a_frame_that_is_made_gold_leaves_every_result_until_it_is_work_again(tmp_path):
    with make_study(tmp_path / "study", frames=3, workers_per_frame=2) as study:
        Worker(study).sit(), Worker(study).sit()
        expert = client_for(study, Role.EXPERT)
        for use, annotations in ((None, 6), ("gold", 4), (None, 6)):
            expert.put("/api/references/18", json={"marks": [], "use": use}).raise_for_status()
            assert counts(study, tmp_path / "out") == {annotations}


def test_a_sentence_in_doubt_is_not_counted_as_progress(tmp_path):
    with make_study(tmp_path / "study", frames=2, written_by='"workers"') as study:
        (worker := Worker(study)).sit()
        worker.answer_all(lambda frame: {"instruction": "Aspirate the cortex."})
        work = study_status(study.folder).work["instructions"]
        assert (work.counted, work.in_doubt, work.in_hand) == (1, 1, 0)
        assert sum(len(record.sentences) for record in read_records(study)) == 1


@pytest.mark.usefixtures("database")
def test_a_proposal_is_no_vote_and_no_reference(study):
    before = read_records(study), study_status(study.folder).work
    phaco = (mark_of(study.protocol, "phaco"),)
    proposed = [Proposed(20, "marks", marks, "run-a", 0.9) for marks in ((), phaco)]
    proposals.propose(study, proposed)
    assert list_proposals(study, "marks") == proposed[1:]
    assert (read_records(study), study_status(study.folder).work) == before
    with pytest.raises(InputError, match="no instrument 'drill'"):
        proposals.propose(study, [Proposed(20, "marks", (Mark("drill"),), "run-a")])

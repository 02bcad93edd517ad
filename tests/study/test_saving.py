import pytest
from sqlalchemy import select

from tests.support.studies import Worker, mark_of
from trocar.errors import InputError, NotFoundError
from trocar.study.db.schema.work import Annotation
from trocar.study.work.saving import Save, Saver


@pytest.mark.usefixtures("database")
def test_saves_that_share_a_commit_are_each_judged_alone(study):
    (ada, her_work), (ben, his_work) = (
        (worker.id, int(worker.claim()["url"].rpartition("/")[2]))
        for worker in (Worker(study), Worker(study))
    )
    phaco, outside = ((mark_of(study.protocol, "phaco", dx),) for dx in (0, 999))
    saves = [
        Save(ada, her_work, 0, {"marks": ()}),
        Save(ada, her_work, 1, {"marks": outside}),
        Save(ada, her_work, 0, {"marks": phaco}),
        Save(ada, his_work, 2, {"marks": phaco}),
        Save(ben, his_work, 99, {"marks": phaco}),
        Save(ben, his_work, 3, {"marks": ()}),
    ]
    saver = Saver(study)
    with study.db.writing():  # They pile up behind this lock.
        waiting = [saver.submit(save) for save in saves]
    errors = [done.exception(timeout=60) for done in waiting]
    kinds = [None, InputError, None, NotFoundError, NotFoundError, None]
    assert [error and type(error) for error in errors] == kinds
    points = {name: [*point] for name, point in phaco[0].points.items()}
    with study.db.reading() as session:
        stored = session.execute(select(Annotation.worker_id, Annotation.answers).order_by("id"))
        assert stored.all()[2 * 7 :] == [
            (ada, {"marks": [{"instrument": "phaco", "points": points}]}),
            (ben, {"marks": []}),
        ]

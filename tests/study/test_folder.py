import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import text

from tests.support.studies import Worker, edit_protocol
from trocar.errors import InputError
from trocar.study.folder import Study
from trocar.study.schema.base import Base


def replace_in_protocol(study, old, new):
    path = study.folder / "study.toml"
    path.write_text(path.read_text().replace(old, new))


def test_the_migrations_make_the_schema(study):
    with study.db.reading() as session:
        assert (
            compare_metadata(MigrationContext.configure(session.connection()), Base.metadata) == []
        )


def test_a_study_from_a_newer_version_is_refused(study):
    with study.db.writing() as session:
        session.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(InputError, match="newer Trocar"):
        Study(study.folder)


def test_init_overwrites_nothing(study):
    with pytest.raises(InputError, match=r"already has study\.toml"):
        Study.create(study.folder, "cataract")


def test_each_study_has_its_own_key(study, tmp_path):
    with Study.create(tmp_path / "other", "cataract", seed=1) as other:
        assert other.key != study.key


def test_a_key_point_in_use_can_not_be_renamed(study):
    replace_in_protocol(study, '"port"', '"hole"')
    with pytest.raises(InputError, match=r"'ia_cannula'.*stored marks"):
        Study(study.folder)


def test_an_instrument_not_in_use_can_be_renamed(study):
    replace_in_protocol(study, 'id = "unlisted"', 'id = "other"')
    with Study(study.folder) as reopened:
        assert reopened.protocol.instruments[-1].id == "other"


def test_a_missing_picture_is_named(study):
    replace_in_protocol(study, "phaco.svg", "our-phaco.jpg")
    with pytest.raises(InputError, match=r"our-phaco\.jpg"):
        Study(study.folder)


def test_more_workers_a_frame_opens_finished_frames_again(study):
    for _ in range(3):
        worker = Worker(study)
        worker.sit(), worker.sit()
    assert Worker(study).claim() is None
    edit_protocol(study.folder, workers_per_frame=4)
    with Study(study.folder) as reopened:
        assert len(Worker(reopened).claim()["frames"]) == 4

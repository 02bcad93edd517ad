import json
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
from PIL import Image

from tests.support.studies import Worker, make_study, mark_of, marks_of
from trocar.dataset import Annotation, Mark, Record
from trocar.errors import InputError
from trocar.formats.coco import write_coco
from trocar.formats.marks_csv import write_annotations
from trocar.study.enums import Use
from trocar.study.media.frames import list_frames
from trocar.study.opening import open_study
from trocar.study.people import links
from trocar.study.people.erasure import withdraw
from trocar.study.results.records import read_records
from trocar.study.review.references import save_reference
from trocar.workflows.exporting import export_dataset
from trocar.workflows.importing import import_frames
from trocar.workflows.studies import init_study


def earlier(study, *workers, dx=0):
    """A table in which each of them marks the six open frames, by their files' names alone."""
    answers = tuple(Annotation(w, (mark_of(study.protocol, "phaco", dx),)) for w in workers)
    frames = [frame for frame in list_frames(study) if frame.use is None]
    (folder := study.folder.parent / "elsewhere").mkdir(exist_ok=True)
    records = [Record(Path(frame.imported_as), annotations=answers) for frame in frames]
    write_annotations(folder / "earlier.csv", records)
    return folder / "earlier.csv"


def counts(study):
    return [len(r.annotations) for r in read_records(study) if r.reference is None]


def test_earlier_annotations_count_toward_quotas_once(database, study):
    table = earlier(study, "Ann Lee", "Bo")
    first, again = import_frames(study.folder, table), import_frames(study.folder, table)
    assert (first.new_frames, first.annotations, first.new_annotations) == (0, 12, 12)
    assert (again.annotations, again.new_annotations) == (12, 0)
    worker = Worker(study)
    assert [bool(worker.sit()) for _ in range(3)] == [True, True, False]
    assert Worker(study).claim() is None
    assert counts(study) == [3] * 6


def test_more_than_the_quota_is_kept_and_closes_the_frame(tmp_path):
    with make_study(tmp_path / "study", enabled="true") as study:
        import_frames(study.folder, earlier(study, *"abcde"))
        assert counts(study) == [5] * 6
        assert Worker(study).claim() is None


def test_a_corrected_answer_replaces_the_first(study):
    import_frames(study.folder, earlier(study, "Bo"))
    assert import_frames(study.folder, earlier(study, "Bo", dx=9)).new_annotations == 6
    (annotation,) = read_records(study)[-1].annotations
    assert annotation.marks == (mark_of(study.protocol, "phaco", 9),)


def test_a_study_knows_its_own_workers_from_another_studys(study, tmp_path):
    Worker(study).sit()
    import_frames(study.folder, earlier(study, "Bo"))
    own = export_dataset(study.folder, tmp_path / "out", format="csv", labels="annotations").path
    done = import_frames(study.folder, own)
    assert (done.new_frames, done.annotations, done.new_annotations) == (0, 9, 0)
    namesake = read_records(study)[-1].annotations[0].worker
    assert import_frames(study.folder, earlier(study, namesake, dx=9)).new_annotations == 6
    assert sum(counts(study)) == 15


def test_one_bad_answer_adds_nothing(study):
    with pytest.raises(InputError, match=r"by 'Bo' for .* outside the 640x480 frame"):
        import_frames(study.folder, earlier(study, "Bo", dx=500))
    with pytest.raises(InputError, match="A gold frame needs a reference"):
        import_frames(study.folder, earlier(study, "Bo"), use="gold")
    assert counts(study) == [0] * 6


def test_references_from_coco_for_practice(study, tmp_path):
    Image.new("RGB", (640, 480), "red").save(tmp_path / "new.png")
    record = Record(Path("new.png"), (640, 480), reference=(mark_of(study.protocol, "utrata"),))
    write_coco(tmp_path / "a.json", [replace(record, size=(1280, 960))], study.protocol)
    with pytest.raises(InputError, match="before it was resized"):
        import_frames(study.folder, tmp_path / "a.json")
    write_coco(tmp_path / "a.json", [record], study.protocol)
    assert import_frames(study.folder, tmp_path / "a.json", use="practice").new_frames == 1
    frame = list_frames(study)[-1]
    assert (frame.use, marks_of(frame)) == (Use.PRACTICE, record.reference)


def test_importing_again_undoes_no_correction(study, tmp_path):
    export_dataset(study.folder, tmp_path / "out", labels="references")
    import_frames(study.folder, tmp_path / "out/annotations.json")
    corrected = (mark_of(study.protocol, "utrata"),)
    save_reference(study, links.expert_called(study, "staff"), 1, {"marks": corrected}, None)
    import_frames(study.folder, tmp_path / "out/annotations.json")
    assert marks_of(list_frames(study)[0]) == corrected


def votes(study):
    """By frame, each worker's first point."""
    return [
        sorted(next(iter(a.marks[0].points.values())) for a in record.annotations)
        for record in read_records(study)
        if record.annotations
    ]


@pytest.fixture
def answered(study):
    """Alice and Bob have answered in the study, and Cy's answers were imported."""
    workers = [Worker(study, name=name) for name in ("Alice", "Bob")]
    for dx, worker in enumerate(workers, start=1):
        marks = (mark_of(study.protocol, "phaco", dx),)
        while worker.sit(lambda frame, marks=marks: marks_of(frame) or marks):
            pass
    import_frames(study.folder, earlier(study, "Cy", dx=3))
    return workers


def exported(study, folder, **options):
    path = export_dataset(study.folder, folder, format="csv", labels="annotations", **options).path
    return path, pd.read_csv(path, dtype=str)


@pytest.mark.parametrize("edit", ["whole", "no study", "one answer", "real names"])
def test_a_corrected_export_leaves_one_vote_a_worker(study, answered, tmp_path, edit):
    path, table = exported(study, tmp_path / "out", real_names=edit == "real names")
    alice = f"worker-{answered[0].id}"
    corrected = (table["worker"] == alice) & (table["item"] == table["item"][0])
    table.loc[corrected, "y"] = "222"
    table = {
        "whole": table,
        "no study": table.drop(columns="study"),
        "one answer": table[corrected],
        "real names": table.replace({alice: "alice"}),
    }[edit]
    table.to_csv(path, index=False)
    assert [import_frames(study.folder, path).new_annotations for _ in range(2)] == [1, 0]
    assert counts(study) == [3] * 6
    assert [x for frame in votes(study) for x, y in frame if y == 222] == [101.37]


@pytest.mark.parametrize("dropped", [[], ["study"]])
def test_another_study_has_one_vote_a_worker_too(study, answered, tmp_path, dropped):
    path, table = exported(study, tmp_path / "out")
    import_frames(other := init_study(tmp_path / "other"), path)
    table.loc[0, "y"] = "222"
    table.drop(columns=dropped).to_csv(path, index=False)
    assert import_frames(other, path).new_annotations == 1
    table.assign(study="study-0123abcd").to_csv(path, index=False)
    assert import_frames(other, path).new_annotations == 18
    with open_study(other) as opened:
        assert counts(opened) == [6] * 6


def test_a_pseudonym_that_could_be_anybodys_is_refused(study, answered, tmp_path):
    path, table = exported(study, tmp_path / "out")
    table.drop(columns="study").assign(y="222").to_csv(path, index=False)
    with pytest.raises(InputError, match=f"Add a column 'study' with 'study-{study.tag}'"):
        import_frames(study.folder, path)
    assert counts(study) == [3] * 6


def test_an_old_export_does_not_undo_a_withdrawal(study, answered, tmp_path):
    path, _ = exported(study, tmp_path / "out")
    withdraw(study, answered[0].id)
    assert list(import_frames(study.folder, path).left_out.values()) == [6]
    assert counts(study) == [2] * 6


def references_table(folder, *rows):
    for colour in ("red", "blue"):
        Image.new("RGB", (64, 48), colour).save(folder / f"{colour}.png")
    (folder / "a.csv").write_text("\n".join(["item,procedure,instrument,keypoint,x,y", *rows]))
    return folder / "a.csv"


def test_procedures_that_differ_in_case_are_one(study, tmp_path):
    import_frames(study, references_table(tmp_path, "red,VID68,none,,,", "blue,vid68,none,,,"))
    Image.new("RGB", (64, 48)).save(tmp_path / "black.png")
    import_frames(study, tmp_path / "black.png", procedure="Vid68")
    assert [frame.procedure for frame in list_frames(study)[-3:]] == ["VID68"] * 3


def test_one_picture_with_two_references_is_refused(study, tmp_path):
    table = references_table(tmp_path, "red,,none,,,", "copy,,unlisted,,,")
    (tmp_path / "copy.png").write_bytes((tmp_path / "red.png").read_bytes())
    with pytest.raises(InputError, match=r"the same picture as .*red\.png"):
        import_frames(study, table)


def test_one_name_is_not_read_letter_by_letter(study, tmp_path):
    table = references_table(tmp_path, "red,,spatula,,,", "red,,pupil,,,")
    done = import_frames(study, table, rename="spatula=unlisted", ignore="pupil")
    assert done.left_out == {"Labels 'pupil' that were to be ignored": 1}
    assert marks_of(list_frames(study)[-1]) == (Mark("unlisted"),)
    for wrong in (
        {"rename": "spatula"},
        {"rename": {"a": "b"}},
        {"use": "all"},
        {"unannotated": 1},
    ):
        with pytest.raises(InputError, match=r"rename|none of"):
            import_frames(study, table, **wrong)


def test_the_command_takes_what_its_errors_advise(cli, study, tmp_path):
    table = references_table(tmp_path, "red,,spatula,,,", "blue,,pupil,,,")
    options = "--rename", "spatula=unlisted", "--ignore", "pupil", "--unannotated", "unlabelled"
    done = json.loads(cli("import", study.folder, table, *options, "--json").stdout)
    assert (done["new_frames"], done["references"]) == (2, 1)


def test_a_frame_whose_file_was_deleted_comes_back_with_its_image(study, tmp_path):
    table = references_table(tmp_path, "red,,none,,,")
    import_frames(study, table)
    stored = list_frames(study)[-1].image
    content = stored.read_bytes()
    stored.unlink()
    assert import_frames(study, table).new_frames == 0
    assert stored.read_bytes() == content

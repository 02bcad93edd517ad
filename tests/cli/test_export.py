import json
from pathlib import Path


def test_export_and_import_again(cli, study, tmp_path):
    options = "--format", "yolo", "--variant", "segment", "--size", "source", "--test", "0"
    options += "--include", "outlines"
    every = study.folder, "--include", "gold"
    done = json.loads(cli("export", *every, *options, "-o", tmp_path / "a", "--json").stdout)
    assert Path(done["path"]) == tmp_path / "a/data.yaml"
    assert (done["frames"], done["left_out"], done["splits"]) == (15, 6, {"train": 10, "val": 5})

    said = cli("export", *every, "--format", "cvat", "-o", tmp_path / "a.xml").stdout
    assert "Wrote 15 frames (5 " in said
    assert "no such label: 6" in said
    said = cli("import", study.folder, tmp_path / "a.xml", "--use", "practice").stdout
    assert "Read 15 images: 0 new, 15 with references." in said


def test_nothing_to_export_is_one_sentence(cli, study, tmp_path):
    done = cli("export", study.folder, "--format", "captions", "-o", tmp_path / "a", fails=True)
    assert "No frame of the study has an instruction yet" in done.stderr

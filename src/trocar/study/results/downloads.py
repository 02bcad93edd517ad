"""What the owner's pages offer for download. `Study.forget_report` deletes it all."""

import shutil
import zipfile
from pathlib import Path

from trocar.formats.files import drafting
from trocar.formats.output_listing import LISTING, files_under
from trocar.progress import track
from trocar.study.folder import DOWNLOADS, RUNS, Study

_PACKED_ALREADY = ".jpg", ".png", ".mp4", ".safetensors"


def offer_archive(study: Study, folder: Path, name: str) -> None:
    with drafting(_archive(study, name)) as draft, zipfile.ZipFile(draft, "w") as archive:
        for file in track([each for each in files_under(folder) if each != LISTING], "Packing"):
            method = zipfile.ZIP_STORED if file.endswith(_PACKED_ALREADY) else zipfile.ZIP_DEFLATED
            archive.write(folder / file, f"{name}/{file}", method)


def delete_archive(study: Study, name: str) -> None:
    _archive(study, name).unlink(missing_ok=True)


def offer_pages(study: Study, folder: Path, name: str, video: Path) -> None:
    """Offer a model's results on a video. Their page plays `video` in place of its own copy."""
    shutil.rmtree(target := study.folder / DOWNLOADS / name, ignore_errors=True)
    shutil.copytree(folder, target, ignore=shutil.ignore_patterns("*.mp4"))
    for copy in folder.glob("*.mp4"):
        shutil.copyfile(video, target / copy.name)


def delete_run(study: Study, name: str) -> None:
    shutil.rmtree(study.folder / RUNS / name)


def _archive(study: Study, name: str) -> Path:
    return study.folder / DOWNLOADS / f"{name}.zip"

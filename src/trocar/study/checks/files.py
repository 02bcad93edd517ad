"""Whether a study's files are there, and whole. `check_files` lists every kind of file."""

from collections.abc import Iterable
from pathlib import Path

from trocar.errors import Remedy
from trocar.formats.files import PARTS, clear_parts, write_atomically
from trocar.presets import preset_folder
from trocar.study.checks.problem import REPAIR, Problem, problems_with
from trocar.study.folder import Study
from trocar.study.media.frames import Frame
from trocar.study.media.restoring import lost_frames, lost_strips
from trocar.study.media.sampled_clips import lost_clips
from trocar.study.media.visibility import BARRED

_PRESETS = preset_folder("cataract").parent


def check_files(study: Study) -> list[Problem]:
    """List the missing or damaged files, except those of refused or excluded items."""
    items = _in_use([*lost_frames(study), *lost_clips(study)])
    lost = {item.video or item.image: item for item in items}
    strips, pictures = _in_use(lost_strips(study)), _lost_pictures(study)
    groups = {
        "Frames or clips": ([_name(study, at) for at in lost if lost[at].source_id], REPAIR),
        "Imported frames or clips": (
            [_name(study, at, item.imported_as) for at, item in lost.items() if not item.source_id],
            Remedy("Import them again, copy them from a backup, or refuse them under Clearing"),
        ),
        "Context strips": ([_name(study, f.strip) for f in strips if f.strip], REPAIR),
        "Pictures of instruments": ([name for name, like in pictures.items() if like], REPAIR),
        "Your own pictures of instruments": (
            [name for name, like in pictures.items() if not like],
            Remedy("Put them back, or name others in study.toml"),
        ),
    }
    return [
        problem
        for what, (names, remedy) in groups.items()
        for problem in problems_with(names, "files", f"{what} that are missing or damaged", remedy)
    ]


def restore_pictures(study: Study) -> None:
    for name, original in _lost_pictures(study).items():
        if original:
            write_atomically(study.folder / name, original.read_bytes())


def clear_leftovers(study: Study) -> None:
    """Delete the parts of files whose writer was killed. No privacy mask would reach them."""
    with study.db.writing():  # Pictures are only written under this lock.
        for folder in (study.image_path("").parent, study.strip_path("").parent):
            for part in folder.glob(PARTS):
                part.unlink()
    clear_parts(study.folder.rglob(PARTS))


def _in_use(frames: Iterable[Frame]) -> list[Frame]:
    return [frame for frame in frames if frame.clearance not in BARRED]


def _name(study: Study, file: Path, original: str | None = None) -> str:
    return file.relative_to(study.folder).as_posix() + (f" from {original}" if original else "")


def _lost_pictures(study: Study) -> dict[str, Path | None]:
    """Map each missing instrument picture to its original in the closest preset, or to None."""
    names = [each.picture for each in study.protocol.classes if each.picture]
    preset = max(_PRESETS.iterdir(), key=lambda p: sum((p / name).is_file() for name in names))
    return {
        name: preset / name if (preset / name).is_file() else None
        for name in names
        if not ((file := study.folder / name).is_file() and file.stat().st_size)
    }

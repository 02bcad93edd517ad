"""Ready protocols. Each folder here is a `study.toml` and its pictures."""

from pathlib import Path

from trocar.errors import InputError

PRESETS = {
    "cataract": (
        "Key points of six instruments in cataract surgery, marked by a crowd, as in Kim et al."
    ),
    "cholecystectomy": "Key points of six instruments in gallbladder removal, marked by a crowd.",
    "cvs": "The critical view of safety in gallbladder removal, judged by a panel of surgeons.",
    "skill": "Clips rated for skill by a crowd, on four scales.",
    "blank": "One question as an example. Add your own instruments and questions.",
}


def preset_files(name: str) -> dict[Path, bytes]:
    """The contents of a preset's files, by their paths inside a study."""
    folder = preset_folder(name)
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def preset_folder(name: str) -> Path:
    folders = {file.parent.name: file.parent for file in Path(__file__).parent.glob("*/study.toml")}
    if name not in folders:
        raise InputError(f"There is no preset '{name}'. Choose from: {', '.join(sorted(folders))}.")
    return folders[name]

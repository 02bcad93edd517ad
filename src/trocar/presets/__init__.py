"""Ready protocols. Each folder here is a `study.toml` and its pictures."""

from pathlib import Path

from trocar.errors import InputError


def preset_folder(name: str) -> Path:
    folders = {file.parent.name: file.parent for file in Path(__file__).parent.glob("*/study.toml")}
    if name not in folders:
        raise InputError(f"There is no preset '{name}'. Choose from: {', '.join(sorted(folders))}.")
    return folders[name]

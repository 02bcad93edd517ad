"""The files that make a folder a study or a run, which no output may take the place of."""

import re
from fnmatch import fnmatch, translate
from pathlib import Path

PROLIFIC_TOKEN = "prolific.token"
_FOLDERS = {
    "study": (
        ["study.toml"],
        [
            *("study.toml", "study.toml.applied", "study.db*", "postgresql.id", "pseudonyms.csv"),
            *("frames", "clips", "previews", "contact-sheets", "instruments", "payouts", "jobs"),
            *("video-clips", "trocar-uploads", PROLIFIC_TOKEN),
        ],
    ),
    "run": (
        ["run.json", "data.json"],
        [
            *("run.json", "data.json", "history.json", "scores-*.json", "*.safetensors"),
            *("backbone", "detector"),
        ],
    ),
}
"""For each kind of folder: the files that it is known by, and the names that it keeps."""
_ANY_NAME = re.compile("|".join(translate(n) for _, names in _FOLDERS.values() for n in names))


def may_be_reserved(name: str) -> bool:
    return bool(_ANY_NAME.match(name.lower()))


def reserved_by(path: Path) -> str | None:
    """The study or run whose own file `path` is, in words such as "the study /data/eyes"."""
    for place in (path.parent.resolve() / path.name, path.resolve()):
        for entry in (each for each in (place, *place.parents) if may_be_reserved(each.name)):
            for kind, (signs, names) in _FOLDERS.items():
                kept = any(fnmatch(entry.name.lower(), name) for name in names)
                if kept and all((entry.parent / sign).is_file() for sign in signs):
                    return f"the {kind} {entry.parent}"
    return None

"""What starting or resuming a run of any kind takes."""

from collections.abc import Iterator
from contextlib import contextmanager

from filelock import Timeout

from trocar.errors import InputError
from trocar.formats.files import make_private
from trocar.formats.run import Data, RunFolder, Setup
from trocar.models.settings import AnyRecipe


def require_free(run: RunFolder) -> None:
    """A run's folder is new, or empty but for hidden files, or already that run's."""
    if run.begun:
        run.read_setup()
    elif run.path.is_file() or any(not p.name.startswith(".") for p in run.path.glob("*")):
        raise InputError(f"{run.path} is in use and is not a run. Name a new folder.")


@contextmanager
def alone_in(run: RunFolder) -> Iterator[None]:
    make_private(run.path)
    try:
        held = run.lock().acquire(blocking=False)
    except Timeout:
        raise InputError(
            f"Another process is training in {run.path}. Wait for it to end, or name a new folder."
        ) from None
    with held:
        yield


def require_same(run: RunFolder, setup: Setup, data: Data, recipe: AnyRecipe) -> None:
    def content(of: Data) -> list[object]:
        return [example.model_dump(exclude={"image"}) for example in of.examples]

    stored = run.read_setup()
    same = {
        "recipe": stored.kind == setup.kind and recipe.model_validate(stored.recipe) == recipe,
        "seed": stored.seed == setup.seed,
        "backbone": stored.backbone_digest == setup.backbone_digest,
        "data set or split": content(run.read_data()) == content(data),
    }
    if different := [name for name in same if not same[name]]:
        raise InputError(f"{run.path} holds a run with another {different[0]}. Name a new folder.")

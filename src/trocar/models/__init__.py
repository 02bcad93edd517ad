"""Models, and what all kinds of them share. Only this package imports torch."""

from importlib.util import find_spec

from trocar.errors import MissingDependencyError

if not all(map(find_spec, ("torch", "transformers", "accelerate", "safetensors", "kornia"))):
    raise MissingDependencyError(
        'Models need the extra "train". In a clone of Trocar, run: pip install ".[train]"'
    )

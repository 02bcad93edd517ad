"""Models, and what all kinds of them share. Only this package imports torch."""

from importlib.util import find_spec

from trocar.errors import MissingDependencyError

_NEEDED = "torch", "transformers", "accelerate", "safetensors", "kornia", "peft"

if not all(map(find_spec, _NEEDED)):
    raise MissingDependencyError(
        'Models need the extra "train". In a clone of Trocar, run: pip install ".[train]"'
    )

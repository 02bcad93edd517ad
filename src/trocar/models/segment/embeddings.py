"""The cache of frames' embeddings: a file each, of which those used longest ago make room."""

import os
from contextlib import suppress
from pathlib import Path

import safetensors.torch
import torch
from safetensors import SafetensorError

from trocar.formats.files import write_atomically
from trocar.formats.images import digest_of, read_image
from trocar.models.pretrained import cache_folder
from trocar.models.segment.sam import Embedding, Sam


class EmbeddingCache:
    """An image goes by its content, so no frame ever gets another's. Processes can share it."""

    def __init__(self, sam: Sam, most_gb: float) -> None:
        self._sam, self._folder = sam, cache_folder("embeddings")
        self._most_bytes = most_gb * 2**30

    def find(self, image: Path) -> Embedding | None:
        """None if it is missing or damaged."""
        try:
            stored = safetensors.torch.load((path := self._path(image)).read_bytes())
            os.utime(path)
        except (FileNotFoundError, SafetensorError):
            return None
        width, height = stored.pop("size").tolist()
        return Embedding([stored[name] for name in sorted(stored)], (width, height))

    def get(self, image: Path) -> Embedding:
        if found := self.find(image):
            return found
        embedding = self._sam.embed(read_image(image))
        tensors = {str(at): _halved(each).cpu() for at, each in enumerate(embedding.maps)}
        content = safetensors.torch.save(tensors | {"size": torch.tensor(embedding.size)})
        write_atomically(self._path(image), content)
        self._make_room()
        return Embedding([*tensors.values()], embedding.size)

    def room_for(self, embedding: Embedding) -> int:
        """How many like this one it holds."""
        return int(self._most_bytes / (sum(each.nbytes for each in embedding.maps) + 1024))

    def _path(self, image: Path) -> Path:
        return self._folder / f"{self._sam.key}-{digest_of(image)}.safetensors"

    def _make_room(self) -> None:
        files = []
        for path in self._folder.glob("*.safetensors"):
            with suppress(FileNotFoundError):
                files.append((path.stat(), path))
        kept_bytes = 0
        for status, path in sorted(files, key=lambda file: -file[0].st_mtime_ns):
            if (kept_bytes := kept_bytes + status.st_size) > self._most_bytes:
                path.unlink(missing_ok=True)


def _halved(features: torch.Tensor) -> torch.Tensor:
    return features.half() if features.dtype == torch.float32 else features

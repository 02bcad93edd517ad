"""The process that turns clicks into masks, so that the server stays free of torch.

    python -m trocar.models.segment.service MODEL CACHE_GB

It reads its address and key as one line of JSON, and ends when its input does. Its client is
`workflows.assistant`. One thread encodes frames, and no click waits for that.
"""

import json
import os
import sys
import threading
from collections import OrderedDict
from contextlib import suppress
from multiprocessing import AuthenticationError
from multiprocessing.connection import Connection, Listener
from pathlib import Path
from queue import LifoQueue
from typing import Any

from trocar import masks
from trocar.dataset import Mask
from trocar.errors import TrocarError
from trocar.models.segment.clicks import follow_click
from trocar.models.segment.embeddings import EmbeddingCache
from trocar.models.segment.sam import Embedding, Prompt, Sam

IN_MEMORY = 16
MOST_TO_ENCODE = 64
LONGEST_WAIT_S = 1


class Service:
    def __init__(self, sam: Sam, cache: EmbeddingCache) -> None:
        self._sam, self._cache = sam, cache
        self._recent: OrderedDict[Path, Embedding] = OrderedDict()
        self._to_encode: LifoQueue[Path] = LifoQueue()
        self._queued: set[Path] = set()
        self._decoding = threading.Lock()
        threading.Thread(target=self._encode_in_turn, daemon=True).start()

    def answer(self, request: dict[str, Any]) -> dict[str, Any]:
        """With no `prompt`, it only gets the frame ready."""
        if not self._decoding.acquire(timeout=LONGEST_WAIT_S):
            return {"state": "busy"}
        try:
            if (embedding := self._ready(Path(request["image"]))) is None:
                return {"state": "preparing"}
            if not (asked := request["prompt"]):
                return {"state": "ready"}
            earlier = masks.decode(Mask(**asked["mask"])) if asked["mask"] else None
            prompt = Prompt(asked["inside"], asked["outside"], asked["box"], earlier)
            bitmap = follow_click(self._sam, embedding, prompt, adds=asked["adds"])
            return {"state": "ready", "counts": masks.encode(bitmap).counts}
        finally:
            self._decoding.release()

    def _ready(self, image: Path) -> Embedding | None:
        """A study's image is named after its content, so its path stands for it."""
        if embedding := self._recent.pop(image, None) or self._cache.find(image):
            self._recent[image] = embedding
            if len(self._recent) > IN_MEMORY:
                self._recent.popitem(last=False)
        elif image not in self._queued and len(self._queued) < MOST_TO_ENCODE:
            self._queued.add(image)
            self._to_encode.put(image)
        return embedding

    def _encode_in_turn(self) -> None:
        while image := self._to_encode.get():
            with suppress(TrocarError, OSError):
                self._cache.get(image)
            self._queued.discard(image)


def _serve(service: Service, connection: Connection) -> None:
    with connection, suppress(EOFError, OSError):
        reply = service.answer(json.loads(connection.recv_bytes()))
        connection.send_bytes(json.dumps(reply).encode())


def _end_with_input() -> None:
    sys.stdin.read()
    os._exit(0)


def main(model: str, cache_gb: str) -> None:
    address, key = json.loads(sys.stdin.readline())
    threading.Thread(target=_end_with_input, daemon=True).start()
    service = Service(sam := Sam(model), EmbeddingCache(sam, float(cache_gb)))
    with Listener(address, backlog=64, authkey=key.encode()) as listener:
        while True:
            with suppress(AuthenticationError, EOFError, OSError):
                threading.Thread(
                    target=_serve, args=(service, listener.accept()), daemon=True
                ).start()


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except TrocarError as error:
        sys.exit(f"Assistance is off. {error}")

"""Ranges of bytes from several files, read as one file."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class ByteRange:
    """The first `size` bytes of a file."""

    path: Path
    size: int


class JoinedFile:
    """A read-only file object for PyAV. It keeps no file open, so it need not be closed."""

    def __init__(self, ranges: Sequence[ByteRange]) -> None:
        self._ranges, self._at = ranges, 0

    def read(self, most: int) -> bytes:
        within = self._at
        for each in self._ranges:
            if within < each.size:
                with each.path.open("rb") as file:
                    file.seek(within)
                    content = file.read(min(most, each.size - within))
                self._at += len(content)
                return content
            within -= each.size
        return b""

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        size = sum(each.size for each in self._ranges)
        self._at = max(0, offset + {io.SEEK_CUR: self._at, io.SEEK_END: size}.get(whence, 0))
        return self._at

    def tell(self) -> int:
        return self._at

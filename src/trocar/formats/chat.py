"""Images and instructions as conversations, which vision-language models are trained on."""

import json
from collections.abc import Sequence
from pathlib import Path

from trocar.dataset import Record
from trocar.formats.files import write_atomically
from trocar.protocol import Protocol


def request(
    operation: str = "",
    phase: str | None = None,
    instruments: Sequence[str] | None = None,
    similar: Sequence[str] = (),
) -> str:
    r"""What is asked about a picture. Stored runs have learnt this wording, so it must stay.

    >>> request(phase="clipping", instruments=[], similar=["clip it"])
    'Phase: clipping\nInstruments: none\nSimilar: clip it\nWrite the instruction for this image.'
    """
    named = None if instruments is None else ", ".join(sorted({*instruments})) or "none"
    facts = [("Operation", operation), ("Phase", phase), ("Instruments", named)]
    lines = [f"{name}: {fact.replace('_', ' ')}" for name, fact in facts if fact]
    lines += [f"Similar: {sentence}" for sentence in similar]
    return "\n".join([*lines, "Write the instruction for this image."])


def write_chat(path: Path, records: Sequence[Record], _: Protocol) -> None:
    """JSON Lines, with a conversation for each sentence. Image paths are written as given."""
    asked = {"role": "user", "content": [{"type": "image"}, {"type": "text", "text": request()}]}
    conversations = (
        {
            "images": [record.image.as_posix()],
            "messages": [asked, {"role": "assistant", "content": [{"type": "text", "text": text}]}],
            "procedure": record.procedure,
            "phase": record.phase,
        }
        for record in records
        for text in record.sentences
    )
    write_atomically(path, "".join(f"{json.dumps(each)}\n" for each in conversations).encode())

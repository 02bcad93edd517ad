import pytest

from trocar.video import container, playhead, timetable


@pytest.fixture
def decoded(monkeypatch):
    """A list that gains an entry for each frame that is decoded."""
    numbers = []

    def counting(*arguments):
        for frame in container.decode(*arguments):
            numbers.append(frame.pts)
            yield frame

    monkeypatch.setattr(playhead, "decode", counting)
    monkeypatch.setattr(timetable, "decode", counting)
    return numbers

from functools import partial
from itertools import count
from threading import Barrier

import pytest

from trocar.video.parallel import MOST_WAITING, run_ahead


def test_producers_run_together_and_are_read_in_order():
    both_started = Barrier(2, timeout=30)

    def produce(name):
        both_started.wait()
        yield from (f"{name}1", f"{name}2")

    with run_ahead([partial(produce, name) for name in "abcd"], jobs=2) as made:
        assert ["".join(items) for items in made] == ["a1a2", "b1b2", "c1c2", "d1d2"]


def test_an_error_reaches_the_reader_and_stops_the_others():
    numbers = count()

    def failing():
        yield 1
        raise ValueError("broken")

    def endless():
        while True:
            yield next(numbers)

    with pytest.raises(ValueError, match="broken"), run_ahead([failing, endless], jobs=2) as made:
        list(next(made))
    assert next(numbers) <= MOST_WAITING + 1

"""Reading several videos at once. Threads are enough: decoding and optical flow release the GIL."""

from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from queue import Empty, Full, Queue
from threading import Event
from typing import TypeVar

T = TypeVar("T")

MOST_WAITING = 128
POLL_S = 0.05


@contextmanager
def run_ahead(
    producers: Sequence[Callable[[], Generator[T, None, None]]], jobs: int
) -> Iterator[Iterator[Iterator[T]]]:
    """Run up to `jobs` producers at once, and yield each one's items in the producers' order.

    The result therefore does not depend on which thread is quicker. A producer that is far ahead
    waits. An error in a producer is raised where its items are read. Leaving the block stops every
    producer at its next item.
    """
    stop = Event()
    started: list[Iterator[T]] = []

    def in_order(pool: ThreadPoolExecutor) -> Iterator[Iterator[T]]:
        for number in range(len(producers)):
            for producer in producers[len(started) : number + jobs]:
                queue: Queue[T] = Queue(MOST_WAITING)
                started.append(_read(queue, pool.submit(_fill, queue, producer, stop)))
            yield started[number]

    with ThreadPoolExecutor(jobs) as pool:
        try:
            yield in_order(pool)
        finally:
            stop.set()


def _fill(queue: Queue[T], producer: Callable[[], Generator[T, None, None]], stop: Event) -> None:
    with closing(producer()) as items:
        for item in items:
            while not stop.is_set():
                with suppress(Full):
                    queue.put(item, timeout=POLL_S)
                    break
            else:
                return


def _read(queue: Queue[T], filling: Future[None]) -> Iterator[T]:
    while not (filling.done() and queue.empty()):
        with suppress(Empty):
            yield queue.get(timeout=POLL_S)
    filling.result()

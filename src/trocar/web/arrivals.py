"""A queue for newcomers, for when hundreds of workers come at once.

Those who are saving answers never wait in it. A newcomer's requests are served one at a time, in
the order that they came, with a pause after each that leaves the server to those at work.
"""

import asyncio
import math
import time
from collections import OrderedDict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from trocar.errors import TrocarError

LONGEST_TURN_S = 0.25
"""A request that takes longer is waiting for something, such as Prolific, and lets the next in."""
PAUSE = 2
"""After a turn, so many times its length, for as long as anybody is at work."""
AT_WORK_S = 2
LONGEST_WAIT_TO_ENTER_S, LONGEST_WAIT_S = 1, 8
"""Past this, a request is told to come back. Those who have got in go before those who have not."""
RETRY_S = 10
"""The least wait after a refusal. Hundreds who asked again sooner would slow those at work."""
MOST_REMEMBERED = 50_000


class CrowdedError(TrocarError):
    def __init__(self) -> None:
        super().__init__(
            "Many people are arriving at once, so you are waiting your turn. Keep this page open, "
            "and it will go on by itself."
        )


class ArrivalQueue:
    """Each server process has its own."""

    def __init__(self) -> None:
        self._lock, self._waiting, self._usual_turn_s = asyncio.Lock(), 0, 0.0
        self._working: OrderedDict[int, None] = OrderedDict()
        self._saved_at_s = -math.inf

    def note_save(self, worker_id: int) -> None:
        self._working[worker_id], self._saved_at_s = None, time.monotonic()
        self._working.move_to_end(worker_id)
        if len(self._working) > MOST_REMEMBERED:
            self._working.popitem(last=False)

    def is_at_work(self, worker_id: int | None) -> bool:
        return worker_id in self._working

    @asynccontextmanager
    async def turn(self, *, coming_in: bool) -> AsyncIterator[None]:
        if self._waiting * self._usual_turn_s > (
            LONGEST_WAIT_TO_ENTER_S if coming_in else LONGEST_WAIT_S
        ):
            raise CrowdedError
        self._waiting += 1
        try:
            await self._lock.acquire()
        finally:
            self._waiting -= 1
        self._holder = asyncio.create_task(self._hold_until(ended := asyncio.Event()))
        try:
            yield
        finally:
            ended.set()

    async def _hold_until(self, ended: asyncio.Event) -> None:
        began_s = time.monotonic()
        with suppress(TimeoutError):
            await asyncio.wait_for(ended.wait(), LONGEST_TURN_S)
        if ended.is_set() and time.monotonic() - self._saved_at_s < AT_WORK_S:
            await asyncio.sleep(PAUSE * (time.monotonic() - began_s))
        self._usual_turn_s += (time.monotonic() - began_s - self._usual_turn_s) / 10
        self._lock.release()

"""The queue at the door."""

import asyncio

import pytest
from fastapi.testclient import TestClient

from tests.support.studies import Worker, make_study
from trocar.study.people import links
from trocar.web.app import create_app
from trocar.web.arrivals import ArrivalQueue, CrowdedError


def test_requests_go_in_order_and_one_that_hangs_lets_the_next_in():
    async def scene():
        queue, order, never = ArrivalQueue(), [], asyncio.Event()

        async def request(number):
            async with queue.turn(coming_in=False):
                order.append(number)
                await (never.wait() if number == 1 else asyncio.sleep(0))

        first, hanging, left, *rest = (asyncio.create_task(request(n)) for n in range(5))
        await asyncio.sleep(0)
        left.cancel()
        await asyncio.gather(first, *rest)
        hanging.cancel()
        return order

    assert asyncio.run(scene()) == [0, 1, 3, 4]


def test_a_long_queue_turns_away_those_who_come_in_before_those_inside():
    async def scene():
        queue = ArrivalQueue()
        queue._waiting, queue._usual_turn_s = 100, 0.02
        with pytest.raises(CrowdedError):
            await queue.turn(coming_in=True).__aenter__()
        async with queue.turn(coming_in=False):
            return "served"

    assert asyncio.run(scene()) == "served"


def test_a_newcomer_is_told_to_wait_and_a_worker_at_work_is_not(tmp_path):
    with make_study(tmp_path / "study") as study:
        worker, app = Worker(study), create_app(study)
        worker.client = TestClient(app, cookies=worker.client.cookies)
        with worker.client:
            worker.fill(worker.claim()["frames"][:1])
            app.state.arrivals._waiting, app.state.arrivals._usual_turn_s = 1000, 1
            refused = worker.client.get(f"/join/{links.open_token(study)}")
            assert (refused.status_code, "waiting your turn" in refused.text) == (503, True)
            assert refused.headers["Refresh"] == refused.headers["Retry-After"]
            assert worker.sit()["passed"]

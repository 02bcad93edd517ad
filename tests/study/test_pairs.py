"""Comparisons: drawing pairs in rounds, showing them either way round, and hiding them."""

from collections import Counter

import pytest

from tests.support.questions import BRIGHTER, asking
from tests.support.studies import Worker, clear, client_for
from trocar.study.enums import Role
from trocar.study.media.frames import get_frame, list_frames, list_pairs
from trocar.study.work import counting, readiness

ITEMS, PAIRS_PER_ITEM = 12, 4


@pytest.fixture
def study(database, tmp_path):
    task = {"workers_per_item": 1, "items_per_assignment": 7, "pairs_per_item": PAIRS_PER_ITEM}
    with asking(tmp_path / "study", [BRIGHTER], frames=ITEMS, task=task) as opened:
        expert = client_for(opened, Role.EXPERT)
        uses = ["training", *["qualification"] * 4, *["gold"] * 4]
        for darker, use in enumerate(uses, start=1):
            wanted = {"task": "view", "left": darker, "right": ITEMS}
            pair = expert.post("/api/pairs", json=wanted).json()
            answer = {"brighter": "right", "use": use}
            expert.put(f"/api/references/{pair}", json=answer).raise_for_status()
        yield opened


def compare_all(worker):
    """By the pictures alone. Gives the ids of the frames as they were seen, left and right."""
    frames = {frame.image.read_bytes(): frame.id for frame in list_frames(worker.study)}
    if (assignment := worker.claim()) is None:
        return None
    seen = []
    for shown in assignment["frames"]:
        left, right = (frames[worker.client.get(side["url"]).content] for side in shown["media"])
        answer = {"brighter": "left" if left > right else "right"}
        worker.client.put(shown["url"], json=answer).raise_for_status()
        seen.append((left, right, answer["brighter"]))
    assert [shown["brighter"] for shown in worker.claim()["frames"]] == [s[2] for s in seen]
    assert worker.finish(assignment).json()["passed"]
    return [pair[:2] for pair in seen]


def test_rounds_go_on_until_each_item_has_had_its_share(study):
    assert readiness.missing(study) == []
    worker = Worker(study, qualified=False)
    tested = compare_all(worker)
    seen = [pair for sitting in iter(lambda: compare_all(worker), None) for pair in sitting]
    with study.db.reading() as session:
        answers = counting.counted_answers(session, "brighter")
    assert len(answers) == ITEMS * PAIRS_PER_ITEM / 2
    assert len({frozenset(pair) for pair in seen}) == len(seen)
    assert set(Counter(at for pair in seen for at in pair)) == set(range(1, ITEMS + 1))
    for pair_id, (answer,) in answers.items():
        left, right = get_frame(study, pair_id).sides
        assert answer.value == ("left" if left.id > right.id else "right")
    # Staff put the brightest on the right in all of theirs.
    assert {pair.index(ITEMS) for pair in (*tested, *seen) if ITEMS in pair} == {0, 1}


def test_a_pair_goes_with_either_of_its_frames(study):
    worker = Worker(study, qualified=False)
    compare_all(worker)
    frames = {frame.image.read_bytes(): frame for frame in list_frames(study)}
    sides = [side["url"] for shown in worker.claim()["frames"] for side in shown["media"]]
    refused = next(f for url in sides if (f := frames[worker.client.get(url).content]).id < ITEMS)
    clear(study, [refused], cleared=False)
    assert refused.image.read_bytes() not in [worker.client.get(url).content for url in sides]
    assert refused.id not in [side.id for pair in list_pairs(study, 99) for side in pair.sides]
    clear(study, [get_frame(study, refused.id)])
    assert refused.id in [side.id for pair in list_pairs(study, 99) for side in pair.sides]


def test_staff_get_the_same_pair_again_and_no_pair_of_anything_else(study):
    expert = client_for(study, Role.EXPERT)

    def pair(left, right):
        return expert.post("/api/pairs", json={"task": "view", "left": left, "right": right})

    assert pair(2, 3).json() == pair(3, 2).json()
    assert [pair(*sides).status_code for sides in ((2, 2), (2, 999), (2, ITEMS + 1))] == [
        422,
        404,
        404,
    ]
    assert expert.put("/api/references/2", json={"brighter": "left"}).status_code == 422
    for page in ("/staff", "/staff/clearing", f"/staff/frames/{pair(2, 3).json()}"):
        expert.get(page).raise_for_status()

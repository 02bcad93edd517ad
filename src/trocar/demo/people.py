"""A simulated expert and simulated workers, who use the HTTP API as the pages do."""

import math
import random
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import httpx

from trocar.dataset import NO_INSTRUMENT, Mark, Marks, Point
from trocar.demo.phantom import SIZE
from trocar.protocol import Protocol
from trocar.study.media.frames import Frame
from trocar.web.staff.clearing import SCREENFUL

LOOKALIKES = {
    "cystotome": "ac_cannula",
    "ac_cannula": "cystotome",
    "ia_cannula": "phaco",
    "phaco": "ia_cannula",
}
"""The confusions that the paper reports."""
MOST_SLIPS = 0.75


@dataclass(frozen=True)
class Truth:
    """A frame's true answer.

    `hardness` multiplies every worker's chance of a mistake, so a high one fools most workers.
    """

    frame_id: int
    marks: Marks
    instruction: str
    hardness: float


class Browser:
    """Follows a link, and keeps its cookie."""

    def __init__(self, link: str) -> None:
        address = httpx.URL(link).copy_with(path="/")
        self._client = httpx.Client(base_url=address, trust_env=False, timeout=60)
        self._client.get(link)

    def call(self, method: str, url: str, body: object = None) -> Any:
        reply = self._client.request(method, url, json=body).raise_for_status()
        is_json = reply.headers.get("Content-Type") == "application/json" and reply.content
        return reply.json() if is_json else reply.content

    def close(self) -> None:
        self._client.close()


def clear_frames(browser: Browser, frames: Sequence[Frame]) -> None:
    """Clear every frame, a screenful at a time. A rendered frame shows no patient."""
    rulings = [{"frame": frame.id, "edition": frame.edition, "cleared": True} for frame in frames]
    for at in range(0, len(rulings), SCREENFUL):
        browser.call("POST", "/api/clearing", {"rulings": rulings[at : at + SCREENFUL]})


def write_references(browser: Browser, truths: Sequence[Truth]) -> None:
    """Write every frame's true reference, and set the easiest of each instrument aside."""
    uses: dict[str, list[str]] = {}
    for truth in sorted(truths, key=lambda truth: truth.hardness):
        shown = truth.marks[0].instrument if truth.marks else NO_INSTRUMENT
        needed = {NO_INSTRUMENT: ["gold", "qualification"], "unlisted": []}
        left = uses.setdefault(shown, needed.get(shown, ["gold", "qualification", "training"]))
        answer = {
            "marks": [asdict(mark) for mark in truth.marks],
            "instruction": truth.instruction,
            "use": left.pop() if left else None,
        }
        browser.call("PUT", f"/api/references/{truth.frame_id}", answer)


@dataclass(frozen=True)
class Worker:
    """A simulated worker.

    `aim_px` is the standard deviation of their clicks on a tip. `slip` is how often they take an
    instrument for one that looks like it.
    """

    browser: Browser
    protocol: Protocol
    truths: Mapping[bytes, Truth]
    aim_px: float
    slip: float
    rng: random.Random

    def enrol(self) -> None:
        self.browser.call("POST", "/api/consent", {"version": self.protocol.consent.version})
        self.browser.call("GET", "/training")
        self.browser.call("POST", "/api/training")

    def sit(self) -> bool:
        """Do one assignment. False if they are out, or there is no work for them."""
        if self.browser.call("GET", "/api/progress")["step"] not in ("qualification", "work"):
            return False
        if (assignment := self.browser.call("POST", "/api/assignments")) is None:
            return False
        care = 0.5 if assignment["task"] == "qualification" else 1  # People try harder in a test.
        for frame in assignment["frames"]:
            truth = self.truths[self.browser.call("GET", frame["url"])]
            self.browser.call("PUT", frame["url"], {"marks": self._answer(truth, care)})
        self.browser.call("POST", f"{assignment['url']}/finish")
        return True

    def _answer(self, truth: Truth, care: float) -> list[dict[str, Any]]:
        """A slip takes an instrument for its lookalike, or overlooks the second of two."""
        chance = min(self.slip * care * truth.hardness, MOST_SLIPS)
        noticed = truth.marks[:1] if self.rng.random() < chance else truth.marks
        return [asdict(self._see(mark, care, self.rng.random() < chance)) for mark in noticed]

    def _see(self, mark: Mark, care: float, fooled: bool) -> Mark:
        named = LOOKALIKES.get(mark.instrument, mark.instrument) if fooled else mark.instrument
        asked = self.protocol.instrument(named).keypoints
        actual = self.protocol.instrument(mark.instrument).keypoints
        points = {
            keypoint.id: self._click(mark.points[seen.id], care * (1 if keypoint.tip else 2))
            for keypoint, seen in zip(asked, actual, strict=True)
        }
        return Mark(named, points)

    def _click(self, point: Point | None, spread: float) -> Point | None:
        if point is None:
            return None
        x, y = (self.rng.gauss(at, spread * self.aim_px) for at in point)
        return round(min(max(x, 0), SIZE[0]), 1), round(min(max(y, 0), SIZE[1]), 1)


def draw_skill(rng: random.Random) -> tuple[float, float]:
    """`aim_px` and `slip` for one worker. Most are good, and a few are not."""
    clumsiness = math.exp(rng.gauss(0, 0.4))
    return 3 * clumsiness, 0.25 * clumsiness**2

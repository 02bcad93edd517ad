"""What workers and staff do to a study at random. `machine_checks` has what must then hold."""

import shutil
import tempfile
from collections import Counter
from contextlib import suppress
from dataclasses import asdict
from datetime import timedelta
from pathlib import Path
from typing import ClassVar

from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule
from sqlalchemy import select, update

import trocar
from tests.support.archives import RATE, entry, mark
from tests.support.machine_checks import Checks
from tests.support.machine_study import (
    ASIDE,
    MASK,
    MOST_WORKERS,
    WORK,
    clicks_of,
    original,
    word_of,
)
from tests.support.protocols import set_settings
from tests.support.studies import client_for
from trocar.dataset import Mark
from trocar.errors import TrocarError
from trocar.study.db.schema.base import now
from trocar.study.db.schema.work import Assignment, Slot
from trocar.study.enums import Clearance, Role, Use
from trocar.study.media import clearing, frames
from trocar.study.opening import open_study
from trocar.study.people import erasure, links
from trocar.study.review import disputes, gold, new_gold, references, screening
from trocar.study.work import assignments, claims
from trocar.workflows.recutting import recut_frames

picks = st.integers(0, 59)


class StudyMachine(Checks, RuleBasedStateMachine):
    done: ClassVar = Counter()
    """Over all runs: the steps, and the rules that were not refused."""

    def __init__(self):
        super().__init__()
        self.scratch = tempfile.TemporaryDirectory()
        self.export = Path(self.scratch.name, "export", "annotations.csv")
        folder = shutil.copytree(Path(original().name, "study"), Path(self.scratch.name, "study"))
        self.study = open_study(folder)
        self.expert = client_for(self.study, Role.EXPERT, "expert")
        self.expert_id = links.expert_called(self.study, "expert")
        self.workers, self.in_hand, self.gone = [], {}, set()
        self.cleared, self.refused, self.excluded = {*ASIDE, *WORK}, set(), []
        self.masked, self.most_workers, self.budget_cents = False, 2, 900

    def teardown(self):
        self.study.close()
        self.scratch.cleanup()

    def _try(self, name, action, *arguments, **more):
        """The study may refuse anything, but only with an error of its own."""
        with suppress(TrocarError):
            result = action(*arguments, **more)
            self.done[name] += 1
            return result
        return None

    def _worker(self, pick):
        present = [number for number in range(len(self.workers)) if number not in self.gone]
        return present[pick % len(present)] if present else None

    def _frame(self, pick, among=lambda frame: True):
        with self.study.db.reading() as session:
            every = [frames.frame_of(self.study, session, i) for i in session.scalars(frames.WHOLE)]
        fitting = [frame for frame in every if among(frame)]
        return fitting[pick % len(fitting)] if fitting else None

    def _is_excluded(self, index):
        return any(index in stretch for stretch in self.excluded)

    # What workers do.

    @initialize(who_differs=st.integers(0, 2))
    def begin(self, who_differs):
        """With some work done, a dispute perhaps, and a worker who has failed gold."""
        for number in range(5):
            self.join(by_name=number > 0, qualifies=True)
        for number in (4, 0, 1):
            self.sit(number, on_gold=number != 4, on_work=number != who_differs, says="words")

    @precondition(lambda self: len(self.workers) < MOST_WORKERS)
    @rule(by_name=st.booleans(), qualifies=st.booleans())
    def join(self, by_name, qualifies):
        name, client = f"name-{word_of(len(self.workers))}", client_for(self.study)
        token = links.personal_token(self.study, Role.WORKER, name) if by_name else None
        client.get(f"/join/{token or links.open_token(self.study)}", follow_redirects=False)
        payee = name if len(self.workers) % 2 else None
        client.post(
            "/api/consent", json={"version": self.study.protocol.consent.version, "payee": payee}
        )
        client.post("/api/training")
        self.workers.append((links.signed_for(self.study, *client.cookies.values()), client))
        if qualifies:
            self.sit(-1, on_gold=True, on_work=True, says="words")

    @rule(pick=picks)
    def claim(self, pick):
        if (number := self._worker(pick)) is not None:
            self._claim(number)

    def _claim(self, number):
        if claimed := self._try("claim", claims.claim, self.study, self.workers[number][0]):
            self.in_hand[number] = claimed

    @rule(pick=picks, right=st.booleans())
    def save(self, pick, right):
        if claimed := self.in_hand.get(number := self._worker(pick)):
            for place in claimed.places[:1]:
                self._save(number, claimed, place, right, "words")

    def _save(self, number, claimed, place, right, says):
        words = f"Advance the thin needle {word_of(number)} {'abcdefgh'[place.position]}"
        answers = {
            "marks": [asdict(*clicks_of(number, right))],
            "instruction": words if says == "words" else says,
        }
        body = {question: answers[question] for question in place.questions}
        url = f"/api/assignments/{claimed.id}/frames/{place.position}"
        status = self.workers[number][1].put(url, json=body).status_code
        assert status in (204, 403, 404)
        self.done["save"] += status == 204

    @rule(pick=picks)
    def finish(self, pick):
        if claimed := self.in_hand.get(number := self._worker(pick)):
            self._try("finish", assignments.finish, self.study, self.workers[number][0], claimed.id)

    @rule(
        pick=picks,
        on_gold=st.sampled_from([True, True, True, False]),
        on_work=st.booleans(),
        says=st.sampled_from(["words", "a"]),
    )
    def sit(self, pick, on_gold, on_work, says):
        """A whole assignment, since single saves seldom add up to one."""
        if (number := self._worker(pick)) is None:
            return
        self._claim(number)
        if claimed := self.in_hand.get(number):
            with self.study.db.reading() as session:
                graded = select(Slot.position).filter_by(assignment_id=claimed.id, graded=True)
                positions = session.scalars(graded).all()
            for place in claimed.places:
                self._save(
                    number,
                    claimed,
                    place,
                    on_gold if place.position in positions else on_work,
                    says,
                )
            self.finish(pick)

    @rule(picks=st.lists(picks, min_size=2, max_size=3), on_work=st.booleans())
    def sit_in_turn(self, picks, on_work):
        for turn, pick in enumerate(picks):
            self.sit(pick + turn, on_gold=True, on_work=on_work or turn == 0, says="words")

    @rule()
    def let_leases_end(self):
        with self.study.db.writing() as session:
            session.execute(update(Assignment).values(expires_at=now() - timedelta(minutes=1)))

    @precondition(lambda self: len(self.workers) - len(self.gone) > 2)
    @rule(pick=picks, by_owner=st.booleans())
    def withdraw(self, pick, by_owner):
        if (number := self._worker(pick)) is None:
            return
        worker_id, client = self.workers[number]
        if by_owner:
            erasure.withdraw(self.study, worker_id)
        else:
            client.post("/withdraw").raise_for_status()
        self.gone.add(number)
        self.done["erase" if by_owner else "withdraw"] += 1

    # What staff do.

    @precondition(lambda self: len(self.refused) < 2)
    @rule(pick=picks)
    def refuse(self, pick):
        frame = self._frame(pick, lambda each: each.use in (None, Use.GOLD))
        clearing.rule(self.study, self.expert_id, [clearing.Decision(frame.id, 0, cleared=False)])
        self.refused.add(frame.source_index)
        self.cleared.discard(frame.source_index)
        self.done["refuse"] += 1

    @rule(refused_too=st.booleans())
    def clear(self, refused_too):
        for kind in (Clearance.PENDING, *[Clearance.REFUSED] * refused_too):
            shown = clearing.screenful(self.study, kind, 0, 50)
            rulings = [clearing.Decision(frame.id, frame.edition, cleared=True) for frame in shown]
            clearing.rule(self.study, self.expert_id, rulings)
            self.cleared |= {frame.source_index for frame in shown}
            self.refused -= {frame.source_index for frame in shown}

    @precondition(lambda self: len(self.excluded) < 2)
    @rule(first=st.integers(20, 90), length=st.integers(1, 9))
    def exclude(self, first, length):
        if (stretch := range(first, first + length)) not in self.excluded:
            mark(self.expert, entry("excluded", stretch.start / RATE, stretch.stop / RATE))
            self.excluded.append(stretch)
            self.cleared -= set(stretch)
            self.done["exclude"] += 1

    @precondition(lambda self: self.excluded)
    @rule()
    def include_again(self):
        stretch = self.excluded.pop(0)
        mark(self.expert, remove=[entry("excluded", stretch.start / RATE, stretch.stop / RATE)])

    @rule(index=st.integers(20, 99))
    def add_frame(self, index):
        reply = self.expert.post("/api/procedures/1/frames", json={"index": index})
        assert reply.is_success != (self._is_excluded(index) or index in self.refused)

    @rule(pick=picks)
    def decide(self, pick):
        if found := disputes.following(self.study, 0):
            dispute = disputes.get_dispute(self.study, *found)
            answer = {"marks": dispute.camps[pick % len(dispute.camps)].answer}
            self._try("decide", disputes.decide, self.study, self.expert_id, found[0], answer)

    @rule()
    def add_gold(self):
        if found := new_gold.following(self.study, 0):
            answer = {"marks": disputes.get_dispute(self.study, *found).camps[0].answer}
            self._try(
                "add gold", new_gold.make_gold, self.study, self.expert_id, found[0], answer, ""
            )

    @rule(pick=picks, use=st.sampled_from([Use.GOLD, None]))
    def regrade(self, pick, use):
        """Take the side of those who failed, or take the frame out of gold."""
        failed = {at for own in gold.failed_frames(self.study).values() for at in own}
        if frame := self._frame(pick, lambda each: each.id in failed and each.use is Use.GOLD):
            moved = {"marks": (Mark("needle", {"tip": (133.5, 33.5)}),)}
            self._try(
                "correct",
                references.save_reference,
                self.study,
                self.expert_id,
                frame.id,
                moved,
                use,
            )
            self._try("regrade", gold.regrade, self.study, frame.id)

    @rule(accepts=st.booleans())
    def review_sentences(self, accepts):
        for each in [each for each in screening.list_screened(self.study) if each.doubt][:2]:
            place = self.study, self.expert_id, each.annotation, each.question
            if accepts:
                self._try("accept", screening.accept, *place, each.answer.value)
            else:
                self._try("reject", screening.reject, *place)

    @rule(
        change=st.one_of(
            st.tuples(st.just("rules.workers_per_frame"), st.integers(1, 3)),
            st.tuples(st.just("pay.assignment_cents"), st.sampled_from([33, 100, 250])),
            st.tuples(st.just("pay.pay_failed_gold"), st.booleans()),
            st.tuples(st.just("adaptive.enabled"), st.booleans()),
            st.tuples(st.just("pay.budget_cents"), st.integers(0, 400)),
            st.tuples(st.just("privacy.masks"), st.sampled_from([[], [MASK]])),
        )
    )
    def edit_protocol(self, change):
        key, value = change
        if key == "pay.budget_cents":
            value = self.budget_cents = self.budget_cents + value
        elif key == "rules.workers_per_frame":
            self.most_workers = max(self.most_workers, value)
        elif key == "privacy.masks" and bool(value) != self.masked:
            self.masked, self.cleared = bool(value), set()
        set_settings(self.study.folder, {key: value})
        trocar.apply_protocol(self.study.folder)
        self.done["edit"] += 1

    @precondition(lambda self: not self.cleared)
    @rule()
    def cut_again_and_clear(self):
        recut_frames(self.study)
        self.clear(refused_too=False)

    @rule()
    def pay(self):
        plan = trocar.plan_payments(self.study)
        self.done["pay"] += bool(trocar.pay(self.study, plan).transfers)
        assert not trocar.pay(self.study, plan).transfers

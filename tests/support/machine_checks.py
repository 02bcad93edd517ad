"""What must hold after each step of `machine`, whatever workers and staff have done.

It is read off pictures and files, and compared with the machine's notes of what it did.
"""

import csv
import re
from collections import Counter
from contextlib import suppress
from pathlib import Path

import numpy as np
from hypothesis.stateful import invariant, precondition, rule
from PIL import Image
from sqlalchemy import func, select

import trocar
from tests.support.machine_study import (
    clicks_of,
    word_of,
)
from tests.support.videos import index_in
from trocar.crowd.consensus import label_table
from trocar.errors import TrocarError
from trocar.study.checks.files import check_files
from trocar.study.checks.money import check_ledger
from trocar.study.checks.quota_counts import check_quotas
from trocar.study.db.schema.money import LedgerEntry
from trocar.study.db.schema.work import Assignment, Quota, Slot
from trocar.study.media.views import Part
from trocar.study.pay import payments
from trocar.study.people import workers
from trocar.study.results.outgoing import outgoing
from trocar.study.results.records import read_records
from trocar.study.work import assignments
from trocar.video.context_strips import tiles_of


class Checks:
    """Each step ends with an export."""

    @invariant()
    def holds(self):
        self.done["steps"] += 1
        exported = self._export()
        self._nothing_hidden_is_shown()
        self._nothing_of_the_withdrawn_remains()
        self._every_cent_is_accounted_for()
        self._no_limit_is_passed()
        self._all_count_the_same(exported)
        self._the_studys_own_check_agrees()

    def _export(self):
        """Gives its annotations, as frame and worker."""
        if not self._try(
            "export",
            trocar.export_dataset,
            self.study,
            self.export,
            format="csv",
            labels="annotations",
        ):
            assert not self.export.exists()
            return set()
        with self.export.open(encoding="utf-8-sig") as file:
            return {(Path(row["item"]).name, row["worker"]) for row in csv.DictReader(file)}

    def _nothing_hidden_is_shown(self):
        images, strips = list(self.export.parent.rglob("*.jpg")), []
        for number, claimed in self.in_hand.items():
            for place in claimed.places:
                where = self.study, self.workers[number][0], claimed.id, place.position
                with suppress(TrocarError):
                    images.append(assignments.file_at(*where, Part.IMAGE, 0))
                    strips.append(assignments.file_at(*where, Part.STRIP, 0))
        pictures = [Image.open(path) for path in images]
        assert {index_in(picture) for picture in pictures} <= self.cleared
        pictures += [tile for path in strips for tile in tiles_of(Image.open(path))]
        for picture in pictures:
            assert index_in(picture) not in self.refused
            assert not self.masked or np.asarray(picture)[100:].max() < 30
        pictures += [Image.open(path) for path in self.study.folder.glob("frames/*.jpg")]
        assert not any(self._is_excluded(index_in(picture)) for picture in pictures)

    def _nothing_of_the_withdrawn_remains(self):
        if not self.gone:
            return
        theirs = [clicks_of(number, right) for number in self.gone for right in (True, False)]
        for record in read_records(self.study):
            assert not any(
                marks in theirs
                for marks in (record.reference, *(a.marks for a in record.annotations))
            )
        files = (path for path in Path(self.scratch.name).rglob("*") if path.is_file())
        words = re.compile("|".join(map(word_of, self.gone)).encode())
        for path in (path for path in files if path.suffix not in (".jpg", ".mp4")):
            assert not words.search(path.read_bytes()), path

    def _every_cent_is_accounted_for(self):
        plan, accounted = trocar.plan_payments(self.study), Counter()
        for sheet in self.study.folder.glob("payouts/*.csv"):
            for row in csv.DictReader(sheet.read_text(encoding="utf-8-sig").splitlines()):
                assert row["payee"]
                accounted[row["worker"]] += round(100 * float(row["amount"]))
        assert accounted.total() == sum(payment.cents for payment in payments.history(self.study))
        for transfer in plan.transfers:
            accounted[transfer.account.worker] += transfer.cents
        for held in plan.held:
            accounted[held.account.worker] += held.account.owed_cents
        shown = (workers.progress(self.study, worker_id) for worker_id, _ in self.workers)
        assert accounted == Counter({each.pseudonym: each.earned_cents for each in shown})

    def _no_limit_is_passed(self):
        with self.study.db.reading() as session:
            earned_cents = session.scalar(select(func.sum(LedgerEntry.cents))) or 0
            slots = session.execute(select(Slot, Assignment).join(Assignment)).all()
            taken = {
                (q.item_id, q.task): q.taken for q in session.scalars(select(Quota)) if q.taken
            }
        assert earned_cents * 110 <= self.budget_cents * 100
        assert taken == Counter((slot.item_id, slot.task) for slot, _ in slots if slot.in_quota)
        assert all(
            n <= (self.most_workers if task == "marks" else 1) for (_, task), n in taken.items()
        )
        met = Counter((of.worker_id, slot.item_id) for slot, of in slots if of.task == "marks")
        assert set(met.values()) <= {1}

    def _all_count_the_same(self, exported):
        status = trocar.study_status(self.study)
        records = outgoing(self.study, unfinished=True).records
        counted = {task: work.counted for task, work in status.work.items()}
        waiting = sum(len(record.annotations) for record in records if record.withheld)
        reported = len(label_table(records))
        assert counted.get("marks", 0) == reported == len(exported) + waiting
        assert counted.get("instructions", 0) == sum(len(record.sentences) for record in records)

    def _the_studys_own_check_agrees(self):
        assert [
            *check_quotas(self.study),
            *check_ledger(self.study),
            *check_files(self.study),
        ] == []

    @precondition(lambda self: self.gone or self.refused)
    @rule()
    def report(self):
        written, status = trocar.write_report(self.study), trocar.study_status(self.study)
        counted = status.work["marks"].counted if "marks" in status.work else 0
        assert written.tables["frames"]["annotations"].sum() == counted

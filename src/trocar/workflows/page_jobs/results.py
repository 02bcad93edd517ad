"""Jobs that give something out of the study, or look after it."""

import logging
from typing import Any

from trocar.errors import TrocarError
from trocar.formats.scratch import scratch_folder
from trocar.report.wording import counted
from trocar.study.folder import Study
from trocar.study.results import downloads
from trocar.workflows import backups, recruiting
from trocar.workflows.checks import check_study
from trocar.workflows.exporting import export_dataset
from trocar.workflows.releasing import release_dataset

log = logging.getLogger(__name__)


def export(study: Study, layout: str, **options: Any) -> None:
    format, _, variant = layout.partition("-")
    downloads.delete_archive(study, layout)
    with scratch_folder() as folder:
        done = export_dataset(study, folder, format=format, variant=variant or None, **options)
        downloads.offer_archive(study, folder, layout)
    log.info("\n".join([f"Exported {counted(done.frames + done.clips, 'item')}.", *done.notes]))


def release(study: Study) -> None:
    with scratch_folder() as folder:
        done = release_dataset(study, folder)
        downloads.offer_archive(study, folder, f"release-{done.version}")
    log.info("\n".join([f"Version {done.version} is ready.", done.methods, *done.warnings]))


def check(study: Study, repair: bool) -> None:
    checked = check_study(study, repair=repair)
    for problem in checked.repaired:
        log.info("Repaired: %s", problem.text)
    if not checked.ok:
        raise TrocarError(
            " ".join(each.text for each in checked.problems), checked.problems[0].remedy
        )
    log.info("The database, the quotas, the ledger and every file are in order.")


def backup(study: Study, with_uploads: bool) -> None:
    place = backups.backup(study, with_uploads=with_uploads)
    log.info("The backup is the folder %s. Copy it to another disk.", place)


def prolific(
    study: Study, minutes: int, places: int, test_minutes: int, test_places: int, **where: Any
) -> None:
    test, main = recruiting.Offer(test_places, test_minutes), recruiting.Offer(places, minutes)
    offered = recruiting.offer(study, qualification=test, main=main, **where)
    log.info(
        "\n".join(
            ["Both studies are drafts on Prolific. Read and publish them there.", *offered.warnings]
        )
    )


def sync(study: Study) -> None:
    done = recruiting.update_group(study)
    log.info("Qualified: %d. Added %d, removed %d.", done.qualified, done.added, done.removed)

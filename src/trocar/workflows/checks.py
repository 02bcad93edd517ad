"""Verifying a study, and repairing it."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from trocar.errors import DamagedError
from trocar.study.checks import database, files, money, quota_counts
from trocar.study.checks.problem import REPAIR, RESTORE, Problem
from trocar.study.checks.protocol_file import restore_protocol_file
from trocar.study.folder import PROTOCOL_FILE, Study, has_lost_protocol
from trocar.study.opening import StudyLike, use_study
from trocar.workflows.recutting import restore_frames


@dataclass(frozen=True)
class Checked:
    """`problems` are what is wrong now, and `repaired` what was wrong before."""

    problems: list[Problem] = field(default_factory=list)
    repaired: list[Problem] = field(default_factory=list)

    @property
    def ok(self) -> bool:
        return not self.problems


def check_study(study: StudyLike, *, repair: bool = False) -> Checked:
    """Verify the database, the quotas' counts, the ledger and every file, even while it is served.

    `repair` restores what can be derived from the rest: frames and context strips from their
    videos, the quotas' counts, a preset's pictures and `study.toml`. It changes no answer and no
    amount of money.
    """
    restored = []
    try:
        if not isinstance(study, Study) and has_lost_protocol(Path(study)):
            lost = Problem("files", f"{PROTOCOL_FILE} is missing.", REPAIR)
            if not repair:
                return Checked([lost])
            restore_protocol_file(Path(study))
            restored.append(replace(lost, remedy=None))
        with use_study(study) as opened:
            checked = _repair(opened) if repair else Checked(_problems(opened))
    except DamagedError as error:
        checked = Checked([Problem("database", error.cause, error.remedy)])
    return Checked(checked.problems, restored + checked.repaired)


def _problems(study: Study) -> list[Problem]:
    """Nothing that a damaged database says about the rest can be trusted."""
    return database.check_database(study) or _problems_of_contents(study)


def _problems_of_contents(study: Study) -> list[Problem]:
    return [
        *quota_counts.check_quotas(study),
        *money.check_ledger(study),
        *files.check_files(study),
    ]


def _repair(study: Study) -> Checked:
    study.db.require_writable()
    if damage := database.check_database(study):
        if damage[0].remedy == REPAIR:
            database.rebuild_indexes(study)
        if left := database.check_database(study):
            return Checked(left)
    files.clear_leftovers(study)
    if not (before := _problems_of_contents(study)):
        return Checked([], damage)
    money.guard_again(study)
    quota_counts.repair_quotas(study)
    files.restore_pictures(study)
    obstacles = [Problem("files", each.cause, each.remedy) for each in restore_frames(study)]
    after = _problems_of_contents(study)
    return Checked(_without_repair(after, obstacles), damage + _gone(before, after))


def _gone(before: list[Problem], after: list[Problem]) -> list[Problem]:
    """The problems that the repair has mended, with only their mended subjects."""
    left = {(problem.what, subject) for problem in after for subject in problem.subjects}
    return [
        replace(problem, subjects=gone, remedy=None)
        for problem in before
        if (gone := tuple(s for s in problem.subjects if (problem.what, s) not in left))
    ]


def _without_repair(problems: list[Problem], obstacles: list[Problem]) -> list[Problem]:
    """The problems that remain and their obstacles, without the advice to repair once more."""
    instead = None if obstacles else RESTORE
    left = [replace(each, remedy=instead) if each.remedy == REPAIR else each for each in problems]
    return left + obstacles if left else []

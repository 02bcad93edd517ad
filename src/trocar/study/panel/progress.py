"""How far the panel is. It is for the study's owner: no panelist gets it."""

from dataclasses import dataclass

from trocar.dataset import Answers
from trocar.protocol.tasks import Task
from trocar.questions.graded import AnyAgreement
from trocar.study.db.session import StudySession
from trocar.study.media.frames import sizes_of
from trocar.study.panel.ballots import PANELISTS, offered, panel_tasks, read_ballots
from trocar.study.work import pairs


@dataclass(frozen=True)
class PanelWork:
    """Counts of one task's items. `agreements` are by question, and from before any settling."""

    items: int
    complete: int
    to_settle: int
    settled: int
    agreements: dict[str, AnyAgreement]


def panel_work(session: StudySession) -> dict[str, PanelWork]:
    """The panel's progress by task. It is empty until a panelist is invited."""
    if not session.scalar(PANELISTS.limit(1)):
        return {}
    return {task.id: _work(session, task) for task in panel_tasks(session)}


def _work(session: StudySession, task: Task) -> PanelWork:
    ballots, sides = read_ballots(session, task), pairs.named_sides(session, task)
    items = len({*session.scalars(offered(session, task)), *ballots})
    items += 0 if task.workers_per_item else pairs.still_to_draw(session, task)
    sizes = sizes_of(session, ballots.keys())
    agreements = {
        name: session.graded[name].agreement(
            [
                Answers(tuple(own.given[name]), sides=sides.get(at), size=sizes[at])
                for at, own in ballots.items()
            ],
            stopped_early=False,
        )
        for name in task.graded_questions
    }
    return PanelWork(
        items=min(items, session.protocol.panel.items or items),
        complete=sum(ballot.is_complete for ballot in ballots.values()),
        to_settle=sum(bool(ballot.to_settle) for ballot in ballots.values()),
        settled=sum(bool(each.settled) and not each.to_settle for each in ballots.values()),
        agreements=agreements,
    )

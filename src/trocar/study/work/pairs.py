"""Drawing the pairs of a task that compares, in rounds that each learn from the answers so far."""

import hashlib
import math
from collections.abc import Iterable

from sqlalchemy import Select, select
from sqlalchemy.orm import aliased

from trocar.crowd.pairs import choose_pairs
from trocar.dataset import Answer
from trocar.errors import InputError, NotFoundError
from trocar.progress import track
from trocar.protocol.tasks import ItemType, Task
from trocar.questions.compare import Compared, comparison_table
from trocar.study.db.schema.items import Item
from trocar.study.db.schema.review import Opinion
from trocar.study.db.schema.work import Quota
from trocar.study.db.session import StudySession
from trocar.study.folder import Study
from trocar.study.media.visibility import Audience, may_show, shown_to
from trocar.study.work import counting, quotas


def top_up(study: Study) -> None:
    """Draw a round for each task that is running out of open pairs."""
    with study.db.reading() as session:
        due = [task.id for task in pair_tasks(session) if _is_running_out(session, task)]
    for task_id in due:
        draw_round(study, task_id)


def draw_round(study: Study, task_id: str) -> None:
    """Draw about one more pair for each item, if more are due. The model is fitted unlocked."""
    with study.db.reading() as session:
        task = session.tasks[task_id]
        if not (left := still_to_draw(session, task)):
            return
        items, asked = session.scalars(_compared_in(session, task)).all(), _sides(session, task)
        table = comparison_table(_answered(session, task, asked))
    count = min(left, max(len(items) // 2, task.work_per_assignment))
    seed = study.rng("pairs", task_id, len(asked)).getrandbits(32)
    among = table["left"].isin(items) & table["right"].isin(items)
    chosen = choose_pairs(items, count, table[among], asked.values(), seed=seed)
    with study.db.writing() as session:
        if task_id in session.tasks and len(_sides(session, task)) == len(asked):
            for sides in chosen:
                _add(session, task, *(session.get_one(Item, at) for at in sides))


def pair_up(study: Study, task_id: str, one_id: int, other_id: int) -> int:
    """The id of the pair of these two, which staff want for training or as gold."""
    with study.db.writing() as session:
        return _found_or_added(session, task_id, one_id, other_id).id


def pair_up_all(
    study: Study, wanted: Iterable[tuple[str, int, int]]
) -> dict[tuple[str, int, int], tuple[int, bool]]:
    """For each task with its left and right item: their pair's id, and whether that swaps them."""
    found = {}

    def find(session: StudySession, key: tuple[str, int, int]) -> None:
        pair = _found_or_added(session, *key)
        found[key] = pair.id, pair.left_id != key[1]

    study.db.write_each(track(list(dict.fromkeys(wanted)), "Pairing"), find)
    return found


def pair_tasks(session: StudySession) -> list[Task]:
    return [task for task in session.tasks.values() if task.item_type is ItemType.PAIR]


def still_to_draw(session: StudySession, task: Task) -> int:
    """The pairs that the task will get beyond those that it has."""
    if task.item_type is not ItemType.PAIR:
        return 0
    items = session.count(_compared_in(session, task))
    own = select(Item.id).where(Item.task == task.id, shown_to(Audience.WORKERS, session.protocol))
    planned = math.ceil(items * task.pairs_per_item / 2) - session.count(own.filter_by(use=None))
    return max(0, min(planned, math.comb(items, 2) - session.count(own)))


def named_sides(session: StudySession, task: Task) -> dict[int, tuple[str, str]]:
    """By each of the task's pairs, the names that its two items have in results."""
    left, right = aliased(Item), aliased(Item)
    rows = select(Item.id, left.digest, right.digest).where(Item.task == task.id)
    rows = rows.join(left, Item.left_id == left.id).join(right, Item.right_id == right.id)
    return {at: (one, other) for at, one, other in session.execute(rows)}


def _is_running_out(session: StudySession, task: Task) -> bool:
    """Whether a new round is due. With no crowd, only the first is: the panel asks for the rest."""
    own = select(Quota.item_id).filter_by(task=task.id)
    if not task.workers_per_item:
        return not session.scalar(own.limit(1))
    still_open = own.where(Quota.taken < Quota.wanted).limit(task.work_per_assignment)
    return session.count(still_open) < task.work_per_assignment


def _compared_in(session: StudySession, task: Task) -> Select[int]:
    at_work = Item.use.is_(None) & shown_to(Audience.WORKERS, session.protocol)
    return select(Item.id).where(Item.type == task.shows, at_work).order_by(Item.id)


def _sides(session: StudySession, task: Task) -> dict[int, tuple[int, int]]:
    """The ids of the left and right items, by the id of each of the task's pairs."""
    rows = session.execute(select(Item.id, Item.left_id, Item.right_id).filter_by(task=task.id))
    return {at: (left, right) for at, left, right in rows if left and right}


def _answered(
    session: StudySession, task: Task, sides: dict[int, tuple[int, int]]
) -> list[Compared]:
    """The workers' and the panel's answers to the task's first comparison."""
    question = task.graded_questions[0]
    given = counting.counted_answers(session, question)
    for opinion in session.scalars(select(Opinion).filter_by(question=question)):
        given[opinion.item_id].append(Answer(f"panelist-{opinion.expert_id}", opinion.value))
    return [(*sides[at], answer) for at, own in given.items() for answer in own]


def _found_or_added(session: StudySession, task_id: str, one_id: int, other_id: int) -> Item:
    if (task := session.tasks.get(task_id)) not in pair_tasks(session) or task is None:
        raise NotFoundError("There is no such comparison task.")
    if one_id == other_id:
        raise InputError(f"A pair takes two different {task.shows}s.")
    sides = [_side(session, task, at) for at in (one_id, other_id)]
    known = select(Item).filter_by(digest=_digest(task, *sides))
    return session.scalar(known) or _add(session, task, *sides)


def _side(session: StudySession, task: Task, item_id: int) -> Item:
    item = session.get(Item, item_id)
    if not (item and item.type is task.shows and may_show(item, Audience.QUEUES, session.protocol)):
        raise NotFoundError(f"There is no {task.shows} {item_id}.")
    return item


def _add(session: StudySession, task: Task, left: Item, right: Item) -> Item:
    pair = Item(type=ItemType.PAIR, task=task.id, left=left, right=right)
    pair.digest, pair.width, pair.height = _digest(task, left, right), left.width, left.height
    quotas.follow_sides(pair)
    session.add(pair)
    session.flush()
    quotas.open_for(session, pair)
    return pair


def _digest(task: Task, *sides: Item) -> str:
    name = repr((task.id, sorted(side.id for side in sides)))
    return hashlib.sha256(name.encode()).hexdigest()[:24]

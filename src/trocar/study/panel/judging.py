"""Blind judging of instructions: what is put to the panel, and what each panelist says.

Each has the matchups in an order of their own, and each matchup's sentences on sides of their own.
"""

from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from pydantic import TypeAdapter
from sqlalchemy import ColumnElement, Select, delete, select

from trocar.crowd.judging import REFERENCES, Candidate, Judged, Verdict
from trocar.errors import InputError, NotFoundError
from trocar.study.db.schema.items import Item, Procedure
from trocar.study.db.schema.judging import Judgement, Matchup
from trocar.study.db.schema.people import pseudonym
from trocar.study.db.session import StudySession
from trocar.study.enums import Role
from trocar.study.folder import Study
from trocar.study.media.visibility import BARRED, Audience, shown_to

Sides = tuple[Candidate, Candidate]
_VERDICT = TypeAdapter(Verdict)


@dataclass(frozen=True)
class Standing:
    """One judge's progress. `keys` are the matchups in their order, and `judged` those done."""

    keys: list[str]
    judged: set[str]

    @property
    def left(self) -> int:
        return len(self.keys) - len(self.judged)

    def following(self, after: str = "") -> str | None:
        """The next matchup to judge. Skipped ones come again at the end."""
        start = self.keys.index(after) + 1 if after in self.keys else 0
        waiting = (key for key in self.keys[start:] + self.keys[:start] if key not in self.judged)
        return next(waiting, None)


@dataclass(frozen=True)
class Sheet:
    """All that a judge may know of a matchup. `verdict` is their own, for `texts` in this order."""

    texts: tuple[str, str]
    verdict: Verdict | None
    standing: Standing


def check_names(study: Study, written: Sequence[tuple[int, Candidate]]) -> None:
    """Verdicts are pooled by a system's name, so one name must not stand for two systems."""
    with study.db.reading() as session:
        judged = session.scalars(select(Matchup).where(_has_verdicts())).all()
    earlier = {(row.item_id, side.system): side.text for row in judged for side in _sides(row)}
    for item_id, each in written:
        if (
            each.system != REFERENCES
            and earlier.get((item_id, each.system), each.text) != each.text
        ):
            raise InputError(
                f"The panel has judged other sentences under the name '{each.system}'. Give this "
                "run or file another name."
            )


def put_to_panel(study: Study, matchups: Sequence[tuple[int, Sides]]) -> int:
    """Store these matchups in place of the unjudged ones, and return the new total."""
    rows = {
        (key := _key(study, item_id, sides)): Matchup(
            key=key, item_id=item_id, sides=[*map(asdict, sides)]
        )
        for item_id, sides in matchups
    }
    with study.db.writing() as session:
        session.execute(delete(Matchup).where(~_has_verdicts()))
        kept = set(session.scalars(select(Matchup.key)))
        session.add_all(row for key, row in rows.items() if key not in kept)
        return len(kept | rows.keys())


def standing(study: Study, judge_id: int) -> Standing:
    with study.db.reading() as session:
        keys = session.scalars(_offered(session).with_only_columns(Matchup.key)).all()
        judged = set(session.scalars(select(Judgement.matchup_key).filter_by(judge_id=judge_id)))
    order = sorted(keys, key=lambda key: study.rng("judging order", judge_id, key).random())
    return Standing(order, judged & set(keys))


def sheet(study: Study, judge_id: int, key: str) -> Sheet:
    with study.db.reading() as session:
        first, second = (side.text for side in _sides(_find(session, key)))
        row = session.get(Judgement, (key, judge_id))
    verdict = _VERDICT.validate_python(row.verdict) if row else None
    if _is_swapped(study, judge_id, key):
        first, second, verdict = second, first, verdict and verdict.swapped()
    return Sheet((first, second), verdict, standing(study, judge_id))


def image_of(study: Study, key: str) -> Path:
    with study.db.reading() as session:
        return study.image_path(session.get_one(Item, _find(session, key).item_id).digest)


def save(study: Study, judge_id: int, key: str, verdict: Verdict) -> None:
    """Store a verdict, given in the order that this judge saw. It replaces their earlier one."""
    with study.db.writing() as session:
        first, second = _sides(_find(session, key))
        is_even = verdict == verdict.swapped()
        if first.text == second.text and not is_even:
            raise InputError("The two sentences are the same, so give both the same answers.")
        stored = verdict.swapped() if _is_swapped(study, judge_id, key) else verdict
        session.merge(Judgement(matchup_key=key, judge_id=judge_id, verdict=asdict(stored)))


def read_judged(study: Study, *, real_names: bool = False) -> list[Judged]:
    query = select(Judgement, Matchup, Item.digest, Procedure).join_from(Judgement, Matchup)
    query = query.join(Item).outerjoin(Procedure).where(Item.clearance.not_in(BARRED))
    with study.db.reading() as session:
        return [
            Judged(
                row.key,
                digest,
                (procedure.name if real_names else procedure.pseudonym) if procedure else None,
                pseudonym(Role.PANELIST, judgement.judge_id),
                _sides(row),
                _VERDICT.validate_python(judgement.verdict),
            )
            for judgement, row, digest, procedure in session.execute(
                query.order_by(Matchup.key, Judgement.judge_id)
            )
        ]


def forget_references(session: StudySession, item_ids: Collection[int]) -> None:
    """Delete these frames' matchups with a reference, which may be a worker's erased sentence."""
    for row in session.scalars(select(Matchup).where(Matchup.item_id.in_(item_ids))).all():
        if any(side.system == REFERENCES for side in _sides(row)):
            session.execute(delete(Judgement).filter_by(matchup_key=row.key))
            session.delete(row)


def _key(study: Study, item_id: int, sides: Sides) -> str:
    """A matchup's key. It comes from the study's secret seed, so it tells a judge nothing."""
    content = item_id, [(side.system, side.text) for side in sides]
    return study.rng("matchup", content).randbytes(10).hex()


def _is_swapped(study: Study, judge_id: int, key: str) -> bool:
    return study.rng("judging sides", judge_id, key).random() < 0.5


def _sides(row: Matchup) -> Sides:
    first, second = (Candidate(**side) for side in row.sides)
    return first, second


def _has_verdicts() -> ColumnElement[bool]:
    return Matchup.key.in_(select(Judgement.matchup_key))


def _offered(session: StudySession) -> Select[Matchup]:
    return select(Matchup).join(Item).where(shown_to(Audience.WORKERS, session.protocol))


def _find(session: StudySession, key: str) -> Matchup:
    if (row := session.scalar(_offered(session).where(Matchup.key == key))) is None:
        raise NotFoundError("That is not among the instructions to judge. Go back to your list.")
    return row

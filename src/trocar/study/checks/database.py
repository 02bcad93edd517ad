"""Whether the database is whole: its pages, its tables, and the rows that rows refer to."""

from collections.abc import Iterator

from sqlalchemy import Table, exc, exists, func, inspect, select, text

from trocar.progress import track
from trocar.study.checks.problem import REPAIR, RESTORE, Problem, problems_with
from trocar.study.db.schema.base import Base
from trocar.study.db.schema.review import Reference
from trocar.study.db.schema.work import Annotation
from trocar.study.db.session import StudySession
from trocar.study.folder import Study

ROWS_AT_ONCE = 5000


def check_database(study: Study) -> list[Problem]:
    """Run the checks in order, and stop at the first that finds a problem."""
    with study.db.reading() as session:
        for step in (_damaged_pages, _missing_columns, _unreadable_rows, _broken_references):
            if problems := step(session):
                return problems
        return problems_with(
            list(_unreadable_answers(session)), "database", "Answers that can't be read", RESTORE
        )


def rebuild_indexes(study: Study) -> None:
    """Rebuild SQLite's indexes, the only part of a damaged file that can be made again."""
    with study.db.writing() as session:
        if not study.db.is_server:
            session.execute(text("REINDEX"))


def _damaged_pages(session: StudySession) -> list[Problem]:
    """Run SQLite's integrity check. PostgreSQL checks its pages when a later step reads them."""
    if session.get_bind().dialect.name != "sqlite":
        return []
    faults = [line for line in session.scalars(text("PRAGMA integrity_check")) if line != "ok"]
    remedy = REPAIR if all("index" in fault for fault in faults) else RESTORE
    lines = [" ".join(fault.split()) for fault in faults]
    return problems_with(lines, "database", "Faults in the database's file", remedy)


def _missing_columns(session: StudySession) -> list[Problem]:
    stored = inspect(session.connection()).get_multi_columns()
    found = {f"{table}.{each['name']}" for (_, table), own in stored.items() for each in own}
    wanted = [str(column) for table in Base.metadata.sorted_tables for column in table.columns]
    missing = [column for column in wanted if column not in found]
    return problems_with(missing, "database", "Columns that the database has lost", RESTORE)


def _unreadable_rows(session: StudySession) -> list[Problem]:
    tables = track(Base.metadata.sorted_tables, "Reading the database")
    unreadable = [table.name for table in tables if not _is_readable(session, table)]
    return problems_with(unreadable, "database", "Tables with rows that can't be read", RESTORE)


def _is_readable(session: StudySession, table: Table) -> bool:
    try:
        with session.execute(select(table).execution_options(yield_per=ROWS_AT_ONCE)) as rows:
            for _ in rows:
                pass
    except (ValueError, LookupError, TypeError, exc.DataError):
        return False
    return True


def _broken_references(session: StudySession) -> list[Problem]:
    broken = []
    for table in Base.metadata.sorted_tables:
        for key in table.foreign_keys:
            target = key.column.table.alias().c[key.column.name]
            dangles = key.parent.is_not(None) & ~exists().where(target == key.parent)
            if count := session.scalar(select(func.count()).select_from(table).where(dangles)):
                broken.append(f"{key.parent} ({count:,})")
    what = "Columns with references to rows that are gone"
    return problems_with(sorted(broken), "database", what, RESTORE)


def _unreadable_answers(session: StudySession) -> Iterator[str]:
    annotations = select(Annotation.id, Annotation.answers)
    for number, answers in session.execute(annotations.execution_options(yield_per=ROWS_AT_ONCE)):
        if not _can_load(session, answers):
            yield f"annotation {number}"
    references = select(Reference.item_id, Reference.question, Reference.value)
    for item_id, question, value in session.execute(references):
        if not _can_load(session, {question: value}):
            yield f"the reference of frame {item_id}"


def _can_load(session: StudySession, answers: object) -> bool:
    if not isinstance(answers, dict):
        return False
    try:
        for question in answers.keys() & session.kinds.keys():
            session.kinds[question].load(answers[question])
    except ValueError:
        return False
    return True

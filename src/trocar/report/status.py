"""A study's status in words, the same on the owner's page and in a terminal."""

from trocar.crowd.agreement import Agreement
from trocar.money import format_money
from trocar.protocol.questions import INSTRUCTIONS, MARKS
from trocar.questions.figures import main_figures
from trocar.questions.graded import AnyAgreement
from trocar.report.wording import UNDEFINED, counted, number
from trocar.study.monitoring.status import Passing, Status
from trocar.study.panel.progress import PanelWork

_ANSWERS = {MARKS: "Annotations", INSTRUCTIONS: "Instructions"}
_SUBJECTS = {MARKS: "instruments"}


def status_tables(status: Status) -> dict[str, dict[str, str]]:
    """By heading, each figure's name and value. What a study does not have is left out."""
    tables = {}
    if status.has_crowd:
        tables["Progress"] = _progress(status)
        tables |= {"Cost": _cost(status)} if status.is_paid else {}
        tables["Pace and quality"] = _pace(status)
        for question, found in status.agreements.items():
            tables[f"Agreement on {_SUBJECTS.get(question, repr(question))}"] = _agreement(found)
        tables["Workers"] = {step: f"{count:,}" for step, count in status.funnel.items()}
    for task, work in status.panel.items():
        tables[f"The panel on '{task}'"] = _panel(work, status.item_types[task])
        for question, found in work.agreements.items():
            tables[f"The panel's agreement on '{question}'"] = _main_figures(found)
    return tables or {"Progress": {"Panelists who are invited": "0"}}


def _progress(status: Status) -> dict[str, str]:
    rows = {}
    for task, work in status.work.items():
        answers, items = _ANSWERS.get(task, f"Answers to '{task}'"), status.item_types[task]
        wanted = task if task in _ANSWERS else repr(task)
        rows[f"{items.capitalize()}s with all their {wanted}"] = _share(
            work.frames_finished, work.frames
        )
        rows[f"{answers} that count"] = _share(work.counted, work.wanted)
        rows[f"{answers} in workers' hands"] = f"{work.in_hand:,}"
        if work.in_doubt:
            rows[f"{answers} that wait in doubt"] = f"{work.in_doubt:,}"
    return rows | {
        "Disputed, and waiting for an expert": f"{status.disputed:,}",
        "Disputed, and decided by an expert": f"{status.decided:,}",
    }


def _cost(status: Status) -> dict[str, str]:
    cost = status.cost
    to_finish = cost.to_finish_cents
    amounts = {
        "Earned by workers": cost.earned_cents,
        "So far, with fees": cost.so_far_cents,
        "To finish, at least": cost.least_to_finish_cents,
        "To finish, projected": to_finish,
        "In all, projected": None if to_finish is None else cost.so_far_cents + to_finish,
        "Budget": cost.budget_cents,
    }
    return {name: _money(cents, status) for name, cents in amounts.items()}


def _pace(status: Status) -> dict[str, str]:
    item = status.item_types[next(iter(status.work))] if status.work else "frame"
    return {
        "Workers who passed the qualification": _passing(status.qualification),
        "Assignments that passed their gold": _passing(status.gold),
        f"Median seconds a {item}": number(status.seconds_a_frame, ".1f"),
        **({"Median pay an hour": _money(status.hourly_cents, status)} if status.is_paid else {}),
    }


def _panel(work: PanelWork, item: str) -> dict[str, str]:
    return {
        f"{item.capitalize()}s that all have rated": _share(work.complete, work.items),
        "Differences to settle": f"{work.to_settle:,}",
        "Differences settled": f"{work.settled:,}",
    }


def _main_figures(found: AnyAgreement) -> dict[str, str]:
    figures = {name: number(value) for name, value in main_figures(found).items()}
    return {"Items measured": f"{found.items:,}", **figures}


def _agreement(found: AnyAgreement) -> dict[str, str]:
    if not isinstance(found, Agreement):
        return _main_figures(found)
    accuracy = f"Accuracy of the mode, on {counted(found.references, 'reference')}"
    return {
        "Items measured": f"{found.items:,}",
        "Percent agreement": number(found.percent_agreement, ".1%"),
        "Fleiss' kappa": number(found.fleiss_kappa),
        "Krippendorff's alpha": number(found.krippendorff_alpha),
        accuracy: number(found.accuracy, ".1%"),
    }


def _passing(passing: Passing) -> str:
    return _share(passing.passed, passing.tried) if passing.tried else UNDEFINED


def _share(part: int, whole: int) -> str:
    """Rounded down, so that 100% means all."""
    return f"{part:,} of {whole:,} ({100 * part // (whole or 1)}%)"


def _money(cents: int | None, status: Status) -> str:
    return UNDEFINED if cents is None else format_money(cents, status.currency)

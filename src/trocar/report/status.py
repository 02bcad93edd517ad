"""A study's status in words, the same on the owner's page and in a terminal."""

from trocar.crowd.agreement import Agreement
from trocar.money import format_money
from trocar.protocol.questions import INSTRUCTIONS, MARKS
from trocar.report.wording import UNDEFINED, counted, number
from trocar.study.monitoring.status import Passing, Status

_ANSWERS = {MARKS: "Annotations", INSTRUCTIONS: "Instructions"}
_SUBJECTS = {MARKS: "instruments"}


def status_tables(status: Status) -> dict[str, dict[str, str]]:
    """By heading, each figure's name and value."""
    return {
        "Progress": _progress(status),
        "Cost": _cost(status),
        "Pace and quality": _pace(status),
        **{
            f"Agreement on {_SUBJECTS.get(question, repr(question))}": _agreement(found)
            for question, found in status.agreements.items()
        },
        "Workers": {step: f"{count:,}" for step, count in status.funnel.items()},
    }


def _progress(status: Status) -> dict[str, str]:
    rows = {}
    for task, work in status.work.items():
        answers = _ANSWERS.get(task, f"Answers to '{task}'")
        rows[f"Frames with all their {task if task in _ANSWERS else repr(task)}"] = _share(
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
    return {
        "Workers who passed the qualification": _passing(status.qualification),
        "Assignments that passed their gold": _passing(status.gold),
        "Median seconds a frame": number(status.seconds_a_frame, ".1f"),
        "Median pay an hour": _money(status.hourly_cents, status),
    }


def _agreement(found: Agreement) -> dict[str, str]:
    accuracy = f"Accuracy of the mode, on {counted(found.references, 'reference')}"
    return {
        "Frames measured": f"{found.items:,}",
        "Percent agreement": number(found.percent_agreement, ".1%"),
        "Fleiss' kappa": number(found.fleiss_kappa),
        "Krippendorff's alpha": number(found.krippendorff_alpha),
        accuracy: number(found.accuracy, ".1%"),
    }


def _passing(passing: Passing) -> str:
    return _share(passing.passed, passing.tried) if passing.tried else UNDEFINED


def _share(part: int, whole: int) -> str:
    """Rounded down, so that 100% means all."""
    return f"{part:,} of {whole:,} ({100 * part // whole}%)"


def _money(cents: int | None, status: Status) -> str:
    return UNDEFINED if cents is None else format_money(cents, status.currency)

"""Wording an error's remedy as the command or the option to type."""

import logging

from trocar.errors import Action, Remedy, TrocarError

COMMANDS = {
    Action.MAKE_STUDY: "init STUDY",
    Action.APPLY_PROTOCOL: "apply STUDY",
    Action.EDIT_RELEASE: "apply STUDY",
    Action.ADD_VIDEOS: "timeline STUDY VIDEO",
    Action.RECUT_FRAMES: "sample STUDY",
    Action.CLEAR_FRAMES: "serve STUDY",
    Action.APPROVE_INSTRUCTIONS: "serve STUDY",
    Action.ADD_GOLD: "serve STUDY",
    Action.SEE_PROGRESS: "status STUDY",
    Action.LIST_LINKS: "invite STUDY --list",
    Action.INVITE_OWNER: "invite STUDY staff --role owner",
    Action.LIST_PAYMENTS: "payments STUDY",
    Action.OFFER_ON_PROLIFIC: "recruit prolific STUDY",
    Action.DERIVE_MASKS: "segment STUDY",
    Action.TRAIN: "train",
    Action.REPAIR_STUDY: "check STUDY --repair",
}
_OPTIONS = {"columns": "--item-column and its like", "raters": "--rater"}
"""Every other argument has an option of its own name."""


def with_remedy(cause: str, remedy: Remedy | None) -> str:
    """
    >>> with_remedy("It abstained.", Remedy("Make it guess", argument="abstain", value=False))
    'It abstained. Make it guess with --no-abstain.'
    """
    if remedy is None:
        return cause
    if remedy.action:
        way = f" with `trocar {COMMANDS[remedy.action]}`"
    else:
        way = f" with {_option(remedy.argument, remedy.value)}" if remedy.argument else ""
    return with_remedy(f"{cause} {remedy.advice}{way}.", remedy.otherwise)


class RemedyFormatter(logging.Formatter):
    """The library logs a warning that has a remedy as a `TrocarError`, without raising it."""

    def format(self, record: logging.LogRecord) -> str:
        if isinstance(record.msg, TrocarError):
            return with_remedy(record.msg.cause, record.msg.remedy)
        return super().format(record)


def _option(argument: str, value: str | bool | None) -> str:
    if value is False:
        return f"--no-{argument}"
    option = _OPTIONS.get(argument, f"--{argument.replace('_', '-')}")
    return f"{option} {value}" if isinstance(value, str) else option

"""Wording an error's remedy as a link to the page where it can be followed."""

import re
from dataclasses import dataclass

from trocar.errors import Action, Remedy
from trocar.study.enums import Role

PAGES = {
    Action.APPLY_PROTOCOL: "/owner/protocol",
    Action.EDIT_RELEASE: "/owner/protocol#release",
    Action.ADD_VIDEOS: "/owner/add",
    Action.RECUT_FRAMES: "/owner/jobs",
    Action.CLEAR_FRAMES: "/staff/clearing",
    Action.APPROVE_INSTRUCTIONS: "/expert/instructions",
    Action.ADD_GOLD: "/expert/new-gold",
    Action.SEE_PROGRESS: "/owner",
    Action.LIST_LINKS: "/owner/people",
    Action.LIST_PAYMENTS: "/owner/pay",
    Action.OFFER_ON_PROLIFIC: "/owner/people#prolific",
    Action.DERIVE_MASKS: "/owner/models",
    Action.TRAIN: "/owner/models",
    Action.REPAIR_STUDY: "/owner/upkeep",
}


@dataclass(frozen=True)
class RemedyLink:
    """`url` is None if no page offers the remedy, or if this person may not open that page."""

    advice: str
    url: str | None


def link_for(remedy: Remedy, role: Role | None) -> RemedyLink:
    url = PAGES.get(remedy.action) if remedy.action else None
    if url and url.startswith("/owner") and role is not Role.OWNER:
        return RemedyLink(
            f"Ask the study's owner to {remedy.advice[0].lower()}{remedy.advice[1:]}.", None
        )
    return RemedyLink(in_page_words(f"{remedy.advice}."), url)


def in_page_words(text: str) -> str:
    """Say "the protocol" for `study.toml`, since in the browser it is edited as a form.

    >>> in_page_words("Raise pay.budget_cents in study.toml.")
    'Raise pay.budget_cents in the protocol.'
    """
    return re.sub(r"^study\.toml: ", "The protocol: ", text).replace("study.toml", "the protocol")

"""Recruiting on Prolific, and on any platform that passes an id and expects a completion code."""

import math
from dataclasses import dataclass
from urllib.parse import quote

from trocar.errors import Action, InputError, Remedy
from trocar.money import format_money, to_units
from trocar.protocol.sections import Pay
from trocar.recruit import prolific, prolific_studies
from trocar.recruit.prolific_studies import Offer
from trocar.study.enums import Stage
from trocar.study.folder import Study
from trocar.study.opening import StudyLike, use_study
from trocar.study.people import completion_codes, identities, links, prolific_listing
from trocar.study.people.prolific_listing import Listing
from trocar.study.people.submissions import PROLIFIC
from trocar.study.work import readiness
from trocar.workflows.prolific_sync import follow_prolific
from trocar.workflows.studies import check_address

__all__ = ["Offer", "Offered", "Regrouped", "entry_link", "offer", "readmit", "update_group"]


@dataclass(frozen=True)
class Offered:
    """Prolific's ids for the group and the two studies, and what to see to before publishing."""

    group: str
    qualification: str
    main: str
    warnings: list[str]


@dataclass(frozen=True)
class Regrouped:
    qualified: int
    added: int
    removed: int


def entry_link(study: StudyLike, *, address: str, trusted_network: bool = False) -> str:
    """The link to give a platform other than Prolific. The platform puts the id at its end."""
    check_address(address, trusted_network)
    with use_study(study) as opened:
        url = _url(address, "enter", identities.entry_token(opened, identities.OTHER))
        return f"{url}?{quote(opened.protocol.recruiting.id_parameter, safe='')}="


def readmit(
    study: StudyLike, external_id: str, *, address: str, trusted_network: bool = False
) -> str:
    """A personal link for a platform's worker who has changed browser or lost its cookies."""
    check_address(address, trusted_network)
    with use_study(study) as opened:
        return _url(address, "join", links.token_for(opened, identities.find(opened, external_id)))


def offer(
    study: StudyLike,
    *,
    project: str,
    address: str,
    qualification: Offer,
    main: Offer,
    trusted_network: bool = False,
) -> Offered:
    """Make the participant group and both studies on Prolific, as drafts. Nothing is published.

    What exists already is found by its name, so a second call only brings the drafts up to date.
    Pay under the hourly floor is refused, and so is a protocol that leaves out Prolific's fee.
    """
    check_address(address, trusted_network)
    offers = {Stage.QUALIFICATION: qualification, Stage.MAIN: main}
    with use_study(study) as opened, prolific.Prolific(opened.folder) as api:
        protocol, before = opened.protocol, prolific_listing.load(opened)
        entry_url = _url(address, "prolific", identities.entry_token(opened, PROLIFIC))
        if before and before.project != project:
            raise InputError(f"The study is in the Prolific project {before.project}. Name that.")
        workspace = api.workspace_of(project)
        _check_pay(protocol.pay, api.currency_of(workspace), offers)
        name = f"trocar-{identities.digest(opened, 'name')[:8]}"
        group = (
            before.group
            if before
            else prolific_studies.ensure_group(api, workspace, f"{name}-qualified")
        )
        codes = {
            end.value: completion_codes.shared_code(opened, end) for end in completion_codes.Ending
        }
        wiring = prolific_studies.Wiring(project, group, entry_url, codes)
        wanted = {
            Stage.QUALIFICATION: prolific_studies.qualification(protocol, wiring, qualification),
            Stage.MAIN: prolific_studies.main(protocol, wiring, main),
        }
        found = _existing(api.studies(project), name, before)
        made = {
            stage: prolific_studies.ensure_study(api, draft, f"{name}-{stage}", found.get(stage))
            for stage, draft in wanted.items()
        }
        ids = made[Stage.QUALIFICATION].id, made[Stage.MAIN].id
        prolific_listing.save(opened, Listing(project, group, *ids, protocol.pay.currency))
        return Offered(group, *ids, _warnings(opened, made))


def update_group(study: StudyLike) -> Regrouped:
    """Record what has happened on Prolific, and make its group hold just the qualified workers."""
    with use_study(study) as opened, prolific.Prolific(opened.folder) as api:
        if (listed := prolific_listing.load(opened)) is None:
            raise InputError(
                "The study is not on Prolific.",
                Remedy("Offer it there first", Action.OFFER_ON_PROLIFIC),
            )
        follow_prolific(opened, api, listed)
        members = api.members(listed.group)  # First, or one who qualifies meanwhile is removed.
        known = identities.qualified_on_prolific(opened)
        qualified = {who for who, may_work in known.items() if may_work}
        if missing := qualified - members:
            api.add_members(listed.group, missing)
        if out := (members | set(known)) - qualified:  # Whether or not the reply listed everybody.
            api.remove_members(listed.group, out)
        return Regrouped(len(qualified), len(missing), len(out & members))


def _url(address: str, route: str, token: str) -> str:
    return f"{address.rstrip('/')}/{route}/{token}"


def _check_pay(pay: Pay, currency: str, offers: dict[Stage, Offer]) -> None:
    if pay.currency != currency:
        raise InputError(
            f"The Prolific workspace pays in {currency}, but pay.currency is {pay.currency}. "
            "Change it in study.toml, with the amounts."
        )
    floor_cents = max(pay.hourly_floor_cents, prolific_studies.LEAST_HOURLY_CENTS.get(currency, 1))
    for stage, key in (
        (Stage.QUALIFICATION, "qualification_cents"),
        (Stage.MAIN, "assignment_cents"),
    ):
        minutes = offers[stage].minutes
        if (cents := getattr(pay, key)) < (least := math.ceil(floor_cents * minutes / 60)):
            raise InputError(
                f"The {stage} study would pay {format_money(cents * 60 / minutes, currency)} an "
                f"hour, under the floor of {to_units(floor_cents)}. For {minutes} minutes, set "
                f"pay.{key} in study.toml to {least} or more."
            )
    if not pay.fee_percent:
        raise InputError(
            "pay.fee_percent is 0, so the budget would leave out Prolific's fee. Set it in "
            "study.toml to what your workspace is charged, which is about 33 for a university."
        )


def _existing(
    studies: list[prolific.Study], name: str, before: Listing | None
) -> dict[Stage, prolific.Study]:
    """By the stored id, or by name where the last run ended before it could store one."""
    named = {stage: s for s in studies for stage in Stage if s.internal_name == f"{name}-{stage}"}
    stages = before.stages if before else {}
    return named | {stages[study.id]: study for study in studies if study.id in stages}


def _warnings(study: Study, made: dict[Stage, prolific.Study]) -> list[str]:
    return [f"The study still needs {need}." for need in readiness.missing(study)] + [
        f"The {stage} study has been published, so it was left as it is."
        for stage, remote in made.items()
        if remote.status != "UNPUBLISHED"
    ]

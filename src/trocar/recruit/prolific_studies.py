"""A Trocar study is two studies on Prolific: a qualification, and the main work.

Workers who pass the first join a participant group, and only that group may take the second.

No completion code approves a submission. Codes get passed around, so only the ledger decides.
"""

from collections.abc import Mapping
from dataclasses import dataclass

from trocar.protocol import Protocol
from trocar.recruit.prolific import Prolific, Study

COMPLETION_URL = "https://app.prolific.com/submissions/complete?cc={code}"
PARAMETERS = "PROLIFIC_PID={{%PROLIFIC_PID%}}&STUDY_ID={{%STUDY_ID%}}&SESSION_ID={{%SESSION_ID%}}"
LEAST_HOURLY_CENTS = {"USD": 800, "GBP": 600}
"""Prolific publishes no study that pays less."""

Draft = dict[str, object]

_REVIEW = {"action": "MANUALLY_REVIEW"}
_FOLLOW_THE_STUDY = (
    "external_study_url",
    "completion_codes",
    "reward",
    "content_warnings",
    "total_available_places",
    "estimated_completion_time",
)


@dataclass(frozen=True)
class Wiring:
    """What joins both drafts to one Trocar study. `codes` has a completion code for each ending."""

    project_id: str
    group_id: str
    entry_url: str
    codes: Mapping[str, str]


@dataclass(frozen=True)
class Offer:
    places: int
    minutes: int


def qualification(protocol: Protocol, wiring: Wiring, offer: Offer) -> Draft:
    join = {"action": "ADD_TO_PARTICIPANT_GROUP", "participant_group": wiring.group_id}
    return _common(wiring, offer) | {
        "name": f"{protocol.title}: qualification",
        "description": (
            "<p>Learn to recognise surgical instruments and mark points on them, then take a short "
            "test. You need no medical knowledge. You are paid whether or not you pass, and if "
            "you do, you can take our main study many times.</p>"
        ),
        "reward": protocol.pay.qualification_cents,
        "completion_codes": [
            _code(wiring, "qualified", "COMPLETED", _REVIEW, join),
            _code(wiring, "not_qualified", "OTHER", _REVIEW),
            _no_work(wiring),
        ],
    }


def main(protocol: Protocol, wiring: Wiring, offer: Offer) -> Draft:
    leave = {"action": "REMOVE_FROM_PARTICIPANT_GROUP", "participant_group": wiring.group_id}
    failed = _REVIEW if protocol.pay.pay_failed_gold else _return("An answer failed our check.")
    allowed = {"filter_id": "participant_group_allowlist", "selected_values": [wiring.group_id]}
    return _common(wiring, offer) | {
        "name": protocol.title,
        "description": (
            f"<p>Annotate up to {protocol.rules.frames_per_assignment} images of surgery, as you "
            "did in our qualification. You can take this study again for as long as there is "
            "work and your answers pass our checks.</p>"
        ),
        "reward": protocol.pay.assignment_cents,
        "filters": [allowed],
        "submissions_config": {"max_submissions_per_participant": -1},
        "completion_codes": [
            _code(wiring, "finished", "COMPLETED", _REVIEW),
            _code(wiring, "failed_gold", "FAILED_ATTENTION_CHECK", failed, leave),
            _no_work(wiring),
        ],
    }


def ensure_group(prolific: Prolific, workspace_id: str, name: str) -> str:
    """The id of the group of this name, which is made if there is none."""
    found = next((group for group in prolific.groups(workspace_id) if group.name == name), None)
    return (found or prolific.create_group(workspace_id, name)).id


def ensure_study(prolific: Prolific, draft: Draft, name: str, existing: Study | None) -> Study:
    """Make the draft, or bring it up to date. Text and filters edited on Prolific are kept."""
    if existing is None:
        return prolific.create_draft(draft | {"internal_name": name})
    if existing.status != "UNPUBLISHED":
        return existing
    return prolific.update_draft(existing.id, {key: draft[key] for key in _FOLLOW_THE_STUDY})


def _common(wiring: Wiring, offer: Offer) -> Draft:
    return {
        "project": wiring.project_id,
        "external_study_url": f"{wiring.entry_url}?{PARAMETERS}",
        "prolific_id_option": "url_parameters",
        "total_available_places": offer.places,
        "estimated_completion_time": offer.minutes,
        "device_compatibility": ["desktop", "tablet"],
        "study_labels": ["annotation"],
        "content_warnings": ["explicit"],
        "content_warning_details": "Close-up images of real surgery, which may show blood.",
    }


def _code(wiring: Wiring, ending: str, kind: str, *actions: Mapping[str, str]) -> Draft:
    return {"code": wiring.codes[ending], "code_type": kind, "actions": list(actions)}


def _no_work(wiring: Wiring) -> Draft:
    return _code(wiring, "no_work", "OTHER", _return("There was no work for you this time."))


def _return(reason: str) -> dict[str, str]:
    return {"action": "REQUEST_RETURN", "return_reason": reason}

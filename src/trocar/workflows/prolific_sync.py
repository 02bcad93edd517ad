"""Learning from Prolific what it has approved by itself, and what workers have returned."""

import logging
from dataclasses import dataclass

from trocar.errors import TrocarError
from trocar.recruit import prolific
from trocar.study.enums import Stage
from trocar.study.folder import Study
from trocar.study.pay import prolific_outcomes
from trocar.study.pay.accounts import unpaid_submissions
from trocar.study.pay.prolific_outcomes import Outcome
from trocar.study.people import erasure, prolific_listing, tombstones
from trocar.study.people.prolific_listing import Listing

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Remote:
    """The reward of each of the two studies, and their submissions by id."""

    rewards_cents: dict[Stage, int | None]
    submissions: dict[tuple[Stage, str], prolific.Submission]


def follow_prolific(study: Study, api: prolific.Prolific, listed: Listing) -> Remote:
    """Record what has happened on Prolific, and give its present rewards and submissions."""
    rewards = {stage: api.study(at).reward_cents for at, stage in listed.stages.items()}
    found = {
        (stage, submission.id): submission
        for at, stage in listed.stages.items()
        for submission in api.submissions(at)
    }
    unpaid, outcomes, erased = unpaid_submissions(study), [], []
    for (stage, submission_id), submission in found.items():
        # A listing gives no bonuses, and only those on what is still owed could be paid twice.
        is_unpaid = tombstones.fingerprint(submission_id) in unpaid
        bonuses = api.submission(submission_id).bonuses_cents if is_unpaid else []
        approval = (rewards[stage] or 0) * (submission.status == "APPROVED")
        returned = submission.status == "RETURNED"
        if returned or approval or bonuses:
            who = submission_id, submission.participant, stage
            outcomes.append(Outcome(*who, returned, approval, round(sum(bonuses))))
    study.db.write_each(outcomes, lambda s, each: erased.append(prolific_outcomes.record(s, each)))
    if any(erased):
        log.info("Submissions returned on Prolific, whose answers are now erased: %d.", sum(erased))
        erasure.leave_no_trace(study)
    return Remote(rewards, found)


def follow_prolific_if_possible(study: Study) -> None:
    """Call this before making results, so that they hold no answer that has been withdrawn."""
    if (listed := prolific_listing.load(study)) is None:
        return
    try:
        with prolific.Prolific(study.folder) as api:
            follow_prolific(study, api, listed)
    except TrocarError as error:
        log.warning("Submissions that were returned lately may still count. %s", error)

"""How a worker enters from a recruiting platform, and returns to it with a completion code."""

import logging
import re
from urllib.parse import quote

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import RedirectResponse

from trocar.errors import InputError, NotAllowedError
from trocar.recruit import prolific, prolific_studies
from trocar.study.enums import Role
from trocar.study.folder import Study
from trocar.study.people import (
    completion_codes,
    identities,
    links,
    prolific_listing,
    submissions,
    workers,
)
from trocar.study.people.completion_codes import Ending
from trocar.study.people.identities import OTHER, Arrival
from trocar.study.people.submissions import PROLIFIC
from trocar.web.access import TheStudy, WorkerId, pass_of
from trocar.web.entrance import let_in
from trocar.web.pages import render

log = logging.getLogger(__name__)
router = APIRouter()

# Neither matches a placeholder that the platform has left unfilled, such as %SURVEY_CODE%.
ANY_ID = re.compile(r"[\w.@+=:|/-]{1,200}")
PROLIFIC_ID = re.compile(r"[0-9A-Za-z]{1,64}")
NOT_YOURS = "Prolific has no such submission in progress. Open the study from Prolific again."


@router.get("/enter/{token}")
def enter(request: Request, study: TheStudy, token: str) -> Response:
    """For anybody with the platform's link. An id that another browser has used gets 403."""
    link_id = identities.check_entry(study, OTHER, token)
    external_id = _parameter(request, study.protocol.recruiting.id_parameter, ANY_ID)
    worker_id = identities.admit(study, Arrival(OTHER, external_id), _in_browser(request, study))
    return let_in(request, study, link_id, worker_id)


@router.get("/prolific/{token}")
def enter_from_prolific(request: Request, study: TheStudy, token: str) -> Response:
    """As `enter`. Where the server has an API token, ids that Prolific won't confirm get 403."""
    link_id = identities.check_entry(study, PROLIFIC, token)
    participant, study_id, submission_id = (
        _parameter(request, name, PROLIFIC_ID)
        for name in ("PROLIFIC_PID", "STUDY_ID", "SESSION_ID")
    )
    if confirmed := bool(prolific.token_of(study.folder)):
        study_id = _study_of(study, submission_id, participant)
    listed = prolific_listing.load(study)
    if listed is None or study_id not in listed.stages:
        raise NotAllowedError(NOT_YOURS)
    arrival = Arrival(PROLIFIC, participant, (submission_id, listed.stages[study_id]), confirmed)
    worker_id = identities.admit(study, arrival, _in_browser(request, study))
    response = let_in(request, study, link_id, worker_id)
    if not submissions.can_go_on(study, worker_id):
        response.headers["Location"] = "/done"
    return response


@router.get("/done")
def done(request: Request, study: TheStudy, worker_id: WorkerId) -> Response:
    """A worker's code, or the way back to their platform. Anybody else gets 403."""
    worker, ending = completion_codes.ending_of(study, worker_id)
    if ending is None:
        return RedirectResponse("/work", 303)
    code, way_back = None, None
    if worker.platform == PROLIFIC:
        code = completion_codes.shared_code(study, ending)
        way_back = prolific_studies.COMPLETION_URL.format(code=code)
    elif ending is not Ending.NO_WORK:  # Many platforms give credit for coming back at all.
        code = completion_codes.own_code(study, ending, worker_id)
        if template := study.protocol.recruiting.completion_url:
            external_id = quote(identities.external_id_of(study, worker_id), safe="")
            return RedirectResponse(
                template.replace("{code}", code).replace("{id}", external_id), 303
            )
    shown = {"worker": worker, "ending": ending, "code": code, "way_back": way_back}
    return render(
        request, "worker/done.html", 200, progress=workers.progress(study, worker_id), **shown
    )


def _parameter(request: Request, name: str, form: re.Pattern[str]) -> str:
    if not form.fullmatch(value := request.query_params.get(name, "").strip()):
        raise InputError(
            f"This link should carry an id as '{name}'. "
            "Open it from the site where you found the study."
        )
    return value


def _in_browser(request: Request, study: Study) -> int | None:
    holder = links.holder(study, pass_of(request, study, Role.WORKER))
    return holder.id if holder else None


def _study_of(study: Study, submission_id: str, participant: str) -> str:
    """The Prolific study in which this participant has this submission in progress."""
    try:
        with prolific.Prolific(study.folder) as api:
            found = api.submission(submission_id)
    except prolific.RefusedError:
        raise NotAllowedError(NOT_YOURS) from None
    except prolific.ProlificError as error:
        log.warning("A worker could not enter. %s", error)
        raise HTTPException(503, "We can't reach Prolific. Reload this page in a minute.") from None
    if found.participant != participant or found.status not in ("ACTIVE", "RESERVED"):
        raise NotAllowedError(NOT_YOURS)
    return found.parent_study_id or found.study_id or ""

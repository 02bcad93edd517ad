"""The calls that Trocar makes to Prolific. None is ever retried."""

import os
from collections.abc import Collection, Iterator, Mapping
from functools import cache
from itertools import count
from pathlib import Path
from typing import Any, Self, TypeVar
from urllib.parse import quote

import httpx
from pydantic import AliasChoices, BaseModel, Field, ValidationError

from trocar.errors import InputError, TrocarError
from trocar.formats.reserved import PROLIFIC_TOKEN
from trocar.money import to_units

TOKEN_VARIABLE = "PROLIFIC_API_TOKEN"
URL_VARIABLE = "TROCAR_PROLIFIC_URL"
API_URL = "https://api.prolific.com"
TIMEOUT_S = 30
PAGE_SIZE = 100

# A server connects for each worker who arrives, and reading the certificates is slow.
_certificates = cache(httpx.create_ssl_context)


class ProlificError(TrocarError):
    """A call to Prolific did not succeed."""


class NotDoneError(ProlificError):
    """The call certainly had no effect: Prolific refused it, or it was never sent."""


class RefusedError(NotDoneError):
    """Prolific found fault with this one call. Others may succeed."""


class NoAnswerError(ProlificError):
    """The call may have had its effect, or not."""


class Record(BaseModel):
    id: str


class Group(Record):
    name: str = ""
    is_deleted: bool = False


class Study(Record):
    internal_name: str | None = None
    status: str = "UNPUBLISHED"
    reward: float | None = None

    @property
    def reward_cents(self) -> int | None:
        return None if self.reward is None else round(self.reward)


class Submission(Record):
    """One person's turn in a study. In a listing, Prolific leaves out the study and bonuses."""

    status: str
    participant: str = Field("", validation_alias=AliasChoices("participant", "participant_id"))
    study_id: str | None = None
    parent_study_id: str | None = None
    bonuses_cents: list[float] = Field([], validation_alias="bonus_payments")


class _Bonus(Record):
    amount: float | None = None


class _Project(BaseModel):
    workspace: str


class _Balance(BaseModel):
    currency_code: str


class _Member(BaseModel):
    participant_id: str


class _Listing(BaseModel):
    results: list[dict[str, Any]] = []


Reply = TypeVar("Reply", bound=BaseModel)
Listed = TypeVar("Listed", bound=Record)


def token_of(study: Path) -> str:
    """The API token from the environment, or else the one saved in the study, or else ""."""
    file = study / PROLIFIC_TOKEN
    return os.environ.get(TOKEN_VARIABLE, "").strip() or (
        file.read_text() if file.is_file() else ""
    )


def keep_token(study: Path, token: str) -> None:
    """Save the token in the study's folder.

    An empty token removes the saved one. Only the study's owner can read the file, and backups
    leave it out.
    """
    (file := study / PROLIFIC_TOKEN).unlink(missing_ok=True)
    if token:
        file.touch(0o600)
        file.write_text(token)


class Prolific:
    """A connection to Prolific, with the API token of the study in the given folder."""

    def __init__(self, study: Path) -> None:
        token = token_of(study)
        if not (token and token.isascii() and token.isprintable()):
            raise InputError(
                "Give the API token of your Prolific account, on the page Invite or as "
                f"{TOKEN_VARIABLE}."
            )
        self._http = httpx.Client(
            base_url=f"{os.environ.get(URL_VARIABLE, API_URL)}/api/v1/",
            headers={"Authorization": f"Token {token}"},
            timeout=TIMEOUT_S,
            verify=_certificates(),
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._http.close()

    def workspace_of(self, project_id: str) -> str:
        return self._ask(_Project, "GET", _path("projects", project_id)).workspace

    def currency_of(self, workspace_id: str) -> str:
        path = _path("workspaces", workspace_id, "balance")
        return self._ask(_Balance, "GET", path).currency_code

    def groups(self, workspace_id: str) -> list[Group]:
        found = self._list(Group, "participant-groups/", workspace_id=workspace_id)
        return [group for group in found if not group.is_deleted]

    def create_group(self, workspace_id: str, name: str) -> Group:
        body = {"workspace_id": workspace_id, "name": name}
        return self._ask(Group, "POST", "participant-groups/", json=body)

    def members(self, group_id: str) -> set[str]:
        return {member.participant_id for member in self._list(_Member, _members_path(group_id))}

    def add_members(self, group_id: str, participants: Collection[str]) -> None:
        self._call("POST", _members_path(group_id), json={"participant_ids": sorted(participants)})

    def remove_members(self, group_id: str, participants: Collection[str]) -> None:
        body = {"participant_ids": sorted(participants)}
        self._call("DELETE", _members_path(group_id), json=body)

    def studies(self, project_id: str) -> list[Study]:
        return list(self._pages(Study, _path("projects", project_id, "studies")))

    def study(self, study_id: str) -> Study:
        return self._ask(Study, "GET", _path("studies", study_id))

    def create_draft(self, draft: Mapping[str, object]) -> Study:
        return self._ask(Study, "POST", "studies/", json=draft)

    def update_draft(self, study_id: str, changes: Mapping[str, object]) -> Study:
        return self._ask(Study, "PATCH", _path("studies", study_id), json=changes)

    def submission(self, submission_id: str) -> Submission:
        return self._ask(Submission, "GET", _path("submissions", submission_id))

    def submissions(self, study_id: str) -> list[Submission]:
        return list(self._pages(Submission, "submissions/", study=study_id, ordering="started_at"))

    def approve(self, submission_id: str) -> None:
        path = _path("submissions", submission_id, "transition")
        self._call("POST", path, json={"action": "APPROVE"})

    def prepare_bonus(self, study_id: str, submission_id: str, cents: int) -> str:
        """The id of a bonus that is ready to pay. No money moves yet.

        Prolific takes whole currency units and answers in cents, which shows that it understood.
        """
        row = f"{submission_id},{to_units(cents)}"
        body = {"study_id": study_id, "csv_bonuses": row}
        bonus = self._ask(_Bonus, "POST", "submissions/bonus-payments/", json=body)
        if bonus.amount is not None and round(bonus.amount) != cents:
            raise NotDoneError(f"Prolific read a bonus of {cents} cents as {bonus.amount:g}.")
        return bonus.id

    def pay_bonus(self, bonus_id: str) -> None:
        """Pay a prepared bonus. Never repeat this call, since Prolific would pay again."""
        self._call("POST", _path("bulk-bonus-payments", bonus_id, "pay"))

    def _pages(self, kind: type[Listed], path: str, **query: object) -> Iterator[Listed]:
        """No reply says how many pages there are, so read until one brings nothing new."""
        seen: set[str] = set()
        for page in count(1):
            found = self._list(kind, path, page=page, page_size=PAGE_SIZE, **query)
            if not (new := [record for record in found if record.id not in seen]):
                return
            seen.update(record.id for record in new)
            yield from new

    def _list(self, kind: type[Reply], path: str, **query: Any) -> list[Reply]:
        reply = self._send("GET", path, params=query)
        if reply.status_code == 404 and query.get("page", 1) > 1:
            return []
        return [_parse(kind, row) for row in _parse(_Listing, _json(_checked(reply))).results]

    def _ask(self, kind: type[Reply], method: str, path: str, **content: Any) -> Reply:
        return _parse(kind, _json(self._call(method, path, **content)))

    def _call(self, method: str, path: str, **content: Any) -> httpx.Response:
        return _checked(self._send(method, path, **content))

    def _send(self, method: str, path: str, **content: Any) -> httpx.Response:
        try:
            return self._http.request(method, path, **content)
        except (httpx.ConnectError, httpx.ConnectTimeout) as error:
            raise NotDoneError(f"Prolific can't be reached: {error}.") from None
        except httpx.HTTPError as error:
            raise NoAnswerError(f"Prolific did not answer ({type(error).__name__}).") from None


def _path(*parts: str) -> str:
    return "".join(f"{quote(part, safe='').replace('.', '%2E')}/" for part in parts)


def _members_path(group_id: str) -> str:
    return _path("participant-groups", group_id, "participants")


def _checked(reply: httpx.Response) -> httpx.Response:
    if reply.is_success:
        return reply
    if reply.status_code == 401:
        raise NotDoneError(
            f"Prolific does not accept the token. Check {TOKEN_VARIABLE} or, if that is not set, "
            "the token on the page Invite."
        )
    if reply.status_code == 429:
        raise NotDoneError("Prolific asks for fewer calls. Try again in a few minutes.")
    if reply.is_client_error and reply.status_code != 408:
        said = " ".join(reply.text.split())[:300]
        raise RefusedError(f"Prolific refused with status {reply.status_code}: {said}")
    raise NoAnswerError(f"Prolific failed with status {reply.status_code}.")


def _json(reply: httpx.Response) -> object:
    try:
        return reply.json()
    except ValueError:
        raise NoAnswerError("Prolific's reply is not JSON.") from None


def _parse(kind: type[Reply], content: object) -> Reply:
    try:
        return kind.model_validate(content)
    except ValidationError as error:
        first = error.errors()[0]
        raise NoAnswerError(
            f"Prolific's reply is not as documented: {first['loc']}: {first['msg']}."
        ) from None

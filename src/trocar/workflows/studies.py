"""Making a study, applying its protocol, inviting people to it, and seeing where it stands."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from ipaddress import ip_address
from pathlib import Path
from typing import Literal, get_args
from urllib.parse import urlsplit

from trocar.arguments import as_list, check_choice
from trocar.errors import InputError, Remedy
from trocar.protocol.tasks import ItemType
from trocar.study.enums import Role
from trocar.study.folder import PROTOCOL_FILE, Study
from trocar.study.monitoring.status import Status, read_status
from trocar.study.opening import StudyLike, create_study, create_study_of, use_study
from trocar.study.people import links
from trocar.study.protocol.applying import Applied, apply_protocol_file

LOCAL_ADDRESS = "http://127.0.0.1:8000"
Roles = Literal["worker", "student", "panelist", "expert", "owner"]


@dataclass(frozen=True)
class ListedLink:
    """A link as `invite --list` shows it. The open link has no `person`, and times are in UTC.

    `link` is None if it is revoked, or if it only serves to admit workers from platforms.
    """

    number: int
    role: str
    name: str | None
    person: str | None
    link: str | None
    created_at: datetime
    revoked_at: datetime | None


def init_study(
    folder: str | Path,
    *,
    preset: str | None = None,
    labels: str | Path | None = None,
    images: str | Path | None = None,
    seed: int | None = None,
) -> Path:
    """Make a study, and return its folder.

    Its protocol is a `preset`, by default "cataract", or has the classes of a file or a folder of
    `labels`, whose `images` may be elsewhere. `seed` fixes where gold frames fall. Leave it out for
    real workers, who must not guess it.
    """
    if preset and labels:
        raise InputError("A study starts from a preset or from a data set, not from both.")
    if labels:
        text = protocol_for(Path(labels), Path(images) if images else None)
        study = create_study_of(Path(folder), {Path(PROTOCOL_FILE): text.encode()}, seed)
    else:
        study = create_study(Path(folder), preset or "cataract", seed)
    with study:
        return study.folder


def protocol_for(path: Path, images: Path | None) -> str:
    from trocar.formats.first_protocol import first_protocol
    from trocar.formats.label_files import label_file

    if not path.exists():
        raise InputError(f"{path} does not exist.")
    if (found := label_file(path, images)) is None:
        raise InputError(
            f"{path} is no data set in COCO, CVAT, YOLO, VOC or CholecT50, nor a table of the "
            "classes of PNG masks."
        )
    return first_protocol(found.classes(), path)


def apply_protocol(study: str | Path, *, dry_run: bool = False) -> Applied:
    """Put an edited `study.toml` in force, and say what changes. A running server follows at once.

    Every function that is given a study's folder does this first. With `dry_run`, nothing changes.
    """
    with Study(Path(study)) as opened:
        if not dry_run:
            opened.db.require_writable()
        return apply_protocol_file(opened, asked=True, dry_run=dry_run)


def invite(
    study: StudyLike,
    names: str | Sequence[str],
    *,
    role: Roles = "worker",
    address: str = LOCAL_ADDRESS,
    trusted_network: bool = False,
) -> dict[str, str]:
    """A personal link for each name.

    Inviting a name again gives the same link, or a new one for the same person if it was revoked.
    An `http://` address of another machine is refused, unless it is on a `trusted_network`.
    """
    check_address(address, trusted_network)
    check_choice("role", role, get_args(Roles))
    for name in (names := as_list(names)):
        if not isinstance(name, str) or not name.strip() or not name.isprintable():
            raise InputError(f"{name!r} is no name. Give each person a name or a code on one line.")
    with use_study(study) as opened:
        return {
            n: link_at(address, links.personal_token(opened, Role(role), n.strip())) for n in names
        }


def open_link(
    study: StudyLike, *, address: str = LOCAL_ADDRESS, trusted_network: bool = False
) -> str:
    """The link that makes a worker of anybody who follows it. A new one if it was revoked."""
    check_address(address, trusted_network)
    with use_study(study) as opened:
        return link_at(address, links.open_token(opened))


def list_links(
    study: StudyLike, *, address: str = LOCAL_ADDRESS, trusted_network: bool = False
) -> list[ListedLink]:
    check_address(address, trusted_network)
    with use_study(study) as opened:
        return [_listed(address, invitation) for invitation in links.invitations(opened)]


def revoke_links(study: StudyLike, numbers: int | Sequence[int]) -> None:
    """End these links, and shut out everyone who came by them. A running server follows in 1 s."""
    with use_study(study) as opened:
        links.revoke(opened, *as_list(numbers))


def item_types(study: StudyLike) -> set[ItemType]:
    """Whether the study asks about frames, and whether about clips."""
    with use_study(study) as opened:
        return opened.protocol.item_types


def study_status(study: StudyLike) -> Status:
    """Progress, cost, pass rates and agreement, and what needs a look."""
    with use_study(study) as opened:
        return read_status(opened)


def _listed(address: str, invitation: links.Invitation) -> ListedLink:
    return ListedLink(
        number=invitation.number,
        role=invitation.role.value,
        name=invitation.name,
        person=invitation.person,
        link=invitation.token and link_at(address, invitation.token),
        created_at=invitation.created_at,
        revoked_at=invitation.revoked_at,
    )


def check_address(address: str, trusted_network: bool) -> None:
    if not re.fullmatch(r"https?://[^/?#\s]+/?", address):
        raise InputError(
            f"The address '{address}' must be https:// or http:// and a host, with no path, "
            "such as https://study.example.org."
        )
    if address.startswith("http://") and not trusted_network and not is_loopback(address):
        raise InputError(
            f"Over {address}, anybody on the network could read the links and the patients' "
            "pictures. Serve the study over HTTPS.",
            Remedy("Or say that nobody else is on that network", argument="trusted_network"),
        )


def is_loopback(address: str) -> bool:
    try:
        host = urlsplit(address).hostname or ""
        return host == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False


def link_at(address: str, token: str) -> str:
    return f"{address.rstrip('/')}/join/{token}"

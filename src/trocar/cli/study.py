"""Commands that set a study up and run it."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Literal

import typer

from trocar.cli.output import AsJson, StudyFolder, TrustedNetwork, print_json, print_table
from trocar.cli.remedies import with_remedy
from trocar.errors import InputError

app = typer.Typer()

VideoFolders = Annotated[
    list[Path] | None,
    typer.Option(
        "--videos", help="A folder from which the owner's pages may add files. Repeatable."
    ),
]


@app.command()
def start(
    folder: Annotated[
        Path | None, typer.Argument(help="The folder of the study. By default, the current one.")
    ] = None,
    videos: VideoFolders = None,
    port: Annotated[
        int | None,
        typer.Option(min=0, max=65535, help="By default 8000, or the next port that is free."),
    ] = None,
    browser: Annotated[bool, typer.Option(help="Open the pages in a browser.")] = True,
    as_json: AsJson = False,
) -> None:
    """Do the whole job in a browser. This makes the study, if there is none."""
    from trocar.web import starting

    def announce(study: Path, link: str) -> None:
        print_json({"study": study, "link": link})

    if as_json:
        starting.start_announcing(announce, folder, videos or [], port, browser)
    else:
        starting.start(folder, videos=videos or [], port=port, browser=browser)


@app.command()
def init(
    study: StudyFolder,
    preset: Annotated[
        str | None,
        typer.Option(help="cataract (the default), cholecystectomy, cvs, skill or blank."),
    ] = None,
    labels: Annotated[
        Path | None,
        typer.Option(
            "--from",
            help="A labelled data set whose classes the study takes, in place of a preset.",
        ),
    ] = None,
    images: Annotated[Path | None, typer.Option(help="The folder of those labels' images.")] = None,
) -> None:
    """Make a new study, with a commented study.toml."""
    from trocar.workflows.studies import init_study

    folder = init_study(study, preset=preset, labels=labels, images=images)
    videos = "add videos with `trocar timeline`, or draw frames at once with `trocar sample`"
    then = "bring the labels in with `trocar import`" if labels else videos
    typer.echo(f"Made the study. Read {folder / 'study.toml'}, then {then}.")


@app.command()
def apply(
    study: StudyFolder,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would change.")] = False,
    as_json: AsJson = False,
) -> None:
    """Put an edited study.toml in force, and say what changes. A running server follows at once."""
    from trocar.workflows.studies import apply_protocol

    applied = apply_protocol(study, dry_run=dry_run)
    if as_json:
        print_json(asdict(applied))
        return
    if applied.changes:
        rows = (
            [c.key, *(json.dumps(v, ensure_ascii=False) for v in (c.old, c.new))]
            for c in applied.changes
        )
        print_table(["setting", "from", "to"], rows)
        would = "Nothing was changed. This would be" if dry_run else "The protocol in force is now"
        typer.echo(f"{would} version {applied.version}.")
    else:
        typer.echo(
            f"There is nothing to apply. The protocol in force is version {applied.version}."
        )
    for notice in applied.notices:
        typer.echo(with_remedy(notice.text, notice.remedy))


@app.command()
def invite(
    study: StudyFolder,
    names: Annotated[
        list[str] | None, typer.Argument(help="A name or a code for each person.")
    ] = None,
    role: Annotated[
        Literal["worker", "student", "panelist", "expert", "owner"],
        typer.Option(help="What the named people may do."),
    ] = "worker",
    open_: Annotated[
        bool, typer.Option("--open", help="Print the link that lets anybody in as a worker.")
    ] = False,
    list_: Annotated[bool, typer.Option("--list", help="List all links, with numbers.")] = False,
    revoke: Annotated[
        list[int] | None,
        typer.Option(
            metavar="NUMBER", help="Revoke this link, and shut out everybody who joined through it."
        ),
    ] = None,
    address: Annotated[
        str, typer.Option(help="Where the study is served.")
    ] = "http://127.0.0.1:8000",
    trusted_network: TrustedNetwork = False,
    as_json: AsJson = False,
) -> None:
    """Print a personal link for each name, or the open link. List links, or revoke them."""
    from trocar.workflows import studies

    if sum(map(bool, (names, open_, list_, revoke))) != 1:
        raise InputError("Give names, or one of --open, --list and --revoke.")
    if role != "worker" and not names:
        raise InputError("--role goes with names. The open link is for workers only.")
    if list_ or revoke:
        _list_links(study, revoke or [], address, trusted_network, as_json)
        return
    if names:
        links = studies.invite(
            study, names, role=role, address=address, trusted_network=trusted_network
        )
    else:
        links = {
            "anybody": studies.open_link(study, address=address, trusted_network=trusted_network)
        }
    if as_json:
        print_json(links)
    else:
        typer.echo("\n".join(f"{name}\t{link}" for name, link in links.items()))


def _list_links(study: Path, revoke: list[int], address: str, trusted: bool, as_json: bool) -> None:
    """List every link, or revoke some and list those."""
    from trocar.workflows import studies

    if revoke:
        studies.revoke_links(study, revoke)
    links = studies.list_links(study, address=address, trusted_network=trusted)
    links = [link for link in links if link.number in revoke or not revoke]
    if as_json:
        print_json([asdict(link) for link in links])
        return
    rows = []
    for link in links:
        made, revoked = (at and at.date() for at in (link.created_at, link.revoked_at))
        shared = "anybody" if link.link or link.revoked_at else "platforms"
        rows.append([link.number, link.person or shared, link.name, made, revoked])
    print_table(["number", "for", "name", "made", "revoked"], rows)


@app.command()
def serve(
    study: StudyFolder,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free one.")] = 8000,
    workers: Annotated[int, typer.Option(min=1, help="Server processes.")] = 1,
    videos: VideoFolders = None,
) -> None:
    """Serve the staff's and the workers' pages, and on a terminal print the owner's link.

    Keep that link to yourself. `trocar invite` makes links for experts and workers.
    """
    from trocar.web import server

    server.serve(study, host=host, port=port, workers=workers, videos=videos or [])


@app.command()
def status(study: StudyFolder, as_json: AsJson = False) -> None:
    """Show progress, cost, pass rates and agreement, and what needs a look."""
    from trocar.report.status import status_tables
    from trocar.workflows.studies import study_status

    found = study_status(study)
    if as_json:
        print_json(asdict(found))
        return
    typer.echo("\n".join(filter(None, [found.title, found.notice])))
    for heading, rows in status_tables(found).items():
        typer.echo("\n".join([f"\n{heading}", *(f"  {k:<42}{v}" for k, v in rows.items())]))
    if found.missing:
        typer.echo("\n  ".join(["\nNo worker is admitted until the study has:", *found.missing]))
    for warning in found.warnings:
        typer.echo(f"\nWarning: {with_remedy(warning.text, warning.remedy)}")

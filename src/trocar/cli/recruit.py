"""Commands that find workers on a recruiting platform."""

from dataclasses import asdict
from typing import Annotated

import typer

from trocar.cli.output import AsJson, StudyFolder, TrustedNetwork, print_json

app = typer.Typer()
recruit = typer.Typer(no_args_is_help=True, help="Find workers on Prolific or another platform.")
app.add_typer(recruit, name="recruit")

Address = Annotated[str, typer.Option(help="Where the study is served, such as https://lab.org.")]


@recruit.command()
def link(
    study: StudyFolder,
    address: Address,
    trusted_network: TrustedNetwork = False,
    as_json: AsJson = False,
) -> None:
    """Print the link for a platform that passes a worker's id and expects a completion code."""
    from trocar.workflows import recruiting

    _print_link(
        recruiting.entry_link(study, address=address, trusted_network=trusted_network), as_json
    )


@recruit.command()
def prolific(
    study: StudyFolder,
    project: Annotated[str, typer.Option(help="The id of your project on Prolific.")],
    address: Address,
    minutes: Annotated[int, typer.Option(min=1, help="The minutes that an assignment takes.")],
    test_minutes: Annotated[
        int, typer.Option(min=1, help="The minutes that training and the qualification take.")
    ],
    places: Annotated[int, typer.Option(min=1, help="The number of assignments on offer.")] = 20,
    test_places: Annotated[
        int, typer.Option(min=1, help="The number of people who may try to qualify.")
    ] = 20,
    trusted_network: TrustedNetwork = False,
    as_json: AsJson = False,
) -> None:
    """Make the qualification and main studies on Prolific, as drafts for you to publish."""
    from trocar.workflows import recruiting

    offered = recruiting.offer(
        study,
        project=project,
        address=address,
        trusted_network=trusted_network,
        qualification=recruiting.Offer(test_places, test_minutes),
        main=recruiting.Offer(places, minutes),
    )
    if as_json:
        print_json(asdict(offered))
        return
    typer.echo(
        f"On Prolific, the qualification is {offered.qualification}, the main study is "
        f"{offered.main}, and the group is {offered.group}. Read and publish them there."
    )
    for warning in offered.warnings:
        typer.echo(f"Warning: {warning}")


@recruit.command()
def sync(study: StudyFolder, as_json: AsJson = False) -> None:
    """Record what Prolific has approved or had returned, and bring its group up to date."""
    from trocar.workflows import recruiting

    done = recruiting.update_group(study)
    if as_json:
        print_json(asdict(done))
    else:
        typer.echo(f"Qualified: {done.qualified}. Added {done.added}, removed {done.removed}.")


@recruit.command()
def readmit(
    study: StudyFolder,
    platform_id: Annotated[str, typer.Argument(help="What the platform calls the worker.")],
    address: Address,
    trusted_network: TrustedNetwork = False,
    as_json: AsJson = False,
) -> None:
    """Print a personal link for a worker who has changed browser. Send it through the platform."""
    from trocar.workflows import recruiting

    _print_link(
        recruiting.readmit(study, platform_id, address=address, trusted_network=trusted_network),
        as_json,
    )


def _print_link(link: str, as_json: bool) -> None:
    if as_json:
        print_json({"link": link})
    else:
        typer.echo(link)

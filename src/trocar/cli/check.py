"""The command that verifies a study."""

from typing import TYPE_CHECKING, Annotated

import typer

from trocar.cli.output import AsJson, StudyFolder, print_json
from trocar.cli.remedies import with_remedy

if TYPE_CHECKING:
    from trocar.study.checks.problem import Problem

app = typer.Typer()


@app.command()
def check(
    study: StudyFolder,
    repair: Annotated[
        bool,
        typer.Option(
            "--repair", help="Restore lost frames from their videos, and correct wrong counts."
        ),
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Verify the database, the quotas, the ledger and every file. Exits 1 if anything is wrong."""
    from trocar.workflows.checks import check_study

    checked = check_study(study, repair=repair)
    if as_json:
        problems, repaired = ([*map(_plain, each)] for each in (checked.problems, checked.repaired))
        print_json({"ok": checked.ok, "problems": problems, "repaired": repaired})
    else:
        for problem in checked.repaired:
            typer.echo(f"Repaired: {problem.text}")
        for problem in checked.problems:
            typer.echo(f"Wrong: {with_remedy(problem.text, problem.remedy)}")
        if checked.ok:
            typer.echo("The database, the quotas, the ledger and every file are in order.")
    raise typer.Exit(0 if checked.ok else 1)


def _plain(problem: "Problem") -> dict[str, object]:
    return {
        "part": problem.part,
        "text": problem.text,
        "subjects": problem.subjects,
        "remedy": with_remedy("", problem.remedy).strip() or None,
    }

"""The command that brings images, clips, labels and transcripts into a study."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Literal

import typer

from trocar.cli.output import AsJson, StudyFolder, print_json
from trocar.errors import InputError

app = typer.Typer()


@app.command("import")
def import_(
    study: StudyFolder,
    path: Annotated[
        Path,
        typer.Argument(
            help="An image, a clip or a folder of them; labels as COCO, CVAT, YOLO, VOC, CholecT50 "
            "or PNG masks; a table of answers; or a WebVTT or SRT transcript."
        ),
    ],
    images: Annotated[Path | None, typer.Option(help="The folder of the file's images.")] = None,
    procedure: Annotated[str | None, typer.Option(help="The operation they are from.")] = None,
    use: Annotated[
        Literal["training", "practice", "qualification", "gold"] | None,
        typer.Option(help="Set the imported references aside for this use."),
    ] = None,
    approved: Annotated[
        bool,
        typer.Option(
            "--approved",
            help="Staff have already seen these images or read this text, so no clearing or "
            "approval is needed.",
        ),
    ] = False,
    rename: Annotated[
        list[str] | None,
        typer.Option(
            metavar="THEIRS=OURS",
            help="What the study calls one of the file's instruments, key points, questions or "
            "answers. Repeat it.",
        ),
    ] = None,
    ignore: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="A label or a key point to leave out. Repeat it."),
    ] = None,
    unannotated: Annotated[
        Literal["empty", "unlabelled"] | None,
        typer.Option(
            help="Whether images with no annotation show no instrument, or have yet to be marked."
        ),
    ] = None,
    proposals: Annotated[
        bool,
        typer.Option(
            "--proposals",
            help="Store the labels as proposals for workers to correct, and not as references.",
        ),
    ] = False,
    subfolders: Annotated[
        bool, typer.Option("--subfolders", help="Each folder of images is a procedure.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Add images, clips, references, earlier annotations or a transcript."""
    from trocar.formats import subtitles
    from trocar.workflows.clip_import import holds_clips
    from trocar.workflows.importing import import_frames

    is_transcript = path.suffix.lower() in subtitles.SUFFIXES
    if is_transcript or holds_clips(study, path):
        if images or use or rename or ignore or unannotated or proposals or subfolders:
            raise InputError(
                "--images, --use, --rename, --ignore, --unannotated, --proposals and --subfolders "
                f"go with labels, not with {'a transcript' if is_transcript else 'clips'}."
            )
        add = _import_transcript if is_transcript else _import_clips
        add(study, path, procedure, approved, as_json)
        return
    done = import_frames(
        study,
        path,
        images=images,
        procedure=procedure,
        use=use,
        approved=approved,
        rename=rename or (),
        ignore=ignore or (),
        unannotated=unannotated,
        proposals=proposals,
        subfolders=subfolders,
    )
    if as_json:
        print_json(asdict(done))
        return
    labelled = (
        f"{done.proposals} with proposals" if proposals else f"{done.references} with references"
    )
    typer.echo(f"Read {done.images} images: {done.new_frames} new, {labelled}.")
    if done.annotations:
        typer.echo(f"Read {done.annotations} annotations: {done.new_annotations} new or changed.")
    for what, count in done.left_out.items():
        typer.echo(f"Left out. {what}: {count}.")
    for what, count in done.changed.items():
        typer.echo(f"Note. {what}: {count}.")
    _print_missing(done.missing)


def _import_clips(
    study: Path, path: Path, procedure: str | None, approved: bool, as_json: bool
) -> None:
    from trocar.workflows.clip_import import import_clips

    done = import_clips(study, path, procedure=procedure, approved=approved)
    if as_json:
        print_json(asdict(done))
    else:
        typer.echo(f"Read {done.clips} clips: {done.new_clips} new.")
        _print_missing(done.missing)


def _print_missing(missing: list[str]) -> None:
    if missing:
        typer.echo("\n  ".join(["Before it admits workers, the study needs:", *missing]))


def _import_transcript(
    study: Path, path: Path, procedure: str | None, approved: bool, as_json: bool
) -> None:
    from trocar.workflows.transcripts import import_transcript

    done = import_transcript(study, path, procedure=procedure, approved=approved)
    if as_json:
        print_json(asdict(done))
    else:
        typer.echo(
            f"'{done.procedure}' has {done.instructions} instructions from this transcript. "
            f"So far they cover {done.frames} frames."
        )
        if done.drafts:
            typer.echo("They are drafts, until an expert approves them under Instructions.")

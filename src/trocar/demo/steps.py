"""The demo itself: the same calls that a lab would make, one after another."""

import logging
import random
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from trocar.demo.people import Browser, Truth, Worker, clear_frames, draw_skill, write_references
from trocar.demo.phantom import FPS, STEP_FRAMES, Phantom
from trocar.demo.script import STEPS
from trocar.errors import InputError, MissingDependencyError
from trocar.formats.table import write_table
from trocar.progress import track
from trocar.study.folder import PROTOCOL_FILE, Study
from trocar.study.media.frames import list_frames
from trocar.study.opening import open_study
from trocar.web.server import serving
from trocar.workflows.exporting import export_dataset
from trocar.workflows.measuring_motion import Motion, measure_motion
from trocar.workflows.reports import write_report
from trocar.workflows.sampling import sample_frames
from trocar.workflows.studies import init_study, invite

if TYPE_CHECKING:
    from trocar.formats.instructions import Instruction

VIDEOS = 6
PER_PHASE = 3
WORKERS = 19
EVERY_S = 0.25
"""A step of the phantom lasts a second, and an instruction must hold for a few moments."""
NOTICE = f"The video is rendered, and the expert and the first {WORKERS} workers are simulated."
DETECTOR = """\
# Small, so that the demo is quick. For real video, use the recipe "detect" as it is.
base = "detect"
features = { image_px = 165, trained_share = 0 }
model = { finds = "tips", width = 16 }
augmentation = { mirror = false, degrees = 0, shift = 0, zoom = 0, colour = 0 }
training = { epochs = 1, min_steps = 0, batch = 1, learning_rate = 0.006, warmup_steps = 5 }
"""

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Demo:
    study: Path
    report: Path
    instructions: "list[Instruction]"
    motion: Motion | None = None


def run_demo(folder: str | Path, *, seed: int = 0) -> Demo:
    """Render videos, run a study on them, train on it, and try the models on one more video."""
    folder = Path(folder)
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise InputError(f"{folder} is not empty. Name a new folder.")
    study, phases = _make_study(folder / "study", seed), folder / "phases.csv"

    log.info("1/7 Rendering %d videos of a phantom eye.", VIDEOS + 1)
    phantoms = _render(folder / "videos", phases, seed)
    *videos, unseen = phantoms

    log.info("2/7 Sampling steady frames from each phase.")
    sample_frames(study, videos, phases=phases, per_phase=PER_PHASE, min_change=0, seed=seed)

    log.info("3/7 A simulated expert and %d simulated workers use the server.", WORKERS)
    _run_crowd(study, {video.stem: phantoms[video] for video in videos}, random.Random(seed))

    log.info("4/7 Writing the report and the data set.")
    report = write_report(study, seed=seed).path
    export_dataset(study, folder / "dataset")

    log.info("5/7 Training a model on the study's instructions, phases and instruments.")
    instructions = _train_and_instruct(study, folder / "run", unseen, seed)

    log.info("6/7 Training a small detector of tips, and following them through a new video.")
    motion = _track_and_measure(study, folder, unseen, phases, seed) if instructions else None

    log.info("7/7 Giving the crowd the frames of a new video that the model is least sure of.")
    run = folder / "run" if instructions else None
    sample_frames(
        study, [unseen], phases=phases, per_phase=1, min_change=0, uncertain=run, seed=seed
    )
    with open_study(study) as opened, serving(opened) as address, _expert(study, address) as expert:
        clear_frames(expert, list_frames(opened))
    return Demo(study, report, instructions, motion)


def _make_study(folder: Path, seed: int) -> Path:
    study = init_study(folder, seed=seed)
    protocol = (study / PROTOCOL_FILE).read_text(encoding="utf-8")
    protocol = protocol.replace('written_by = "nobody"', 'written_by = "experts"')
    protocol = protocol.replace('notice = ""', f'notice = "{NOTICE}"')
    protocol = protocol.replace(
        "[release]\n", '[release]\nlicence = "CC0-1.0"\nauthors = ["Trocar"]\n'
    )
    (study / PROTOCOL_FILE).write_text(protocol, encoding="utf-8")
    return study


def _render(folder: Path, phases: Path, seed: int) -> dict[Path, Phantom]:
    folder.mkdir()
    phantoms = {folder / f"phantom-{n}.mp4": Phantom(100 * seed + n) for n in range(1, VIDEOS + 2)}
    for path, phantom in track(phantoms.items(), "Rendering"):
        phantom.write(path)
    step_s = STEP_FRAMES / FPS
    rows = [
        (path.stem, step.phase, number * step_s, (number + 1) * step_s)
        for path in phantoms
        for number, step in enumerate(STEPS)
    ]
    write_table(phases, pd.DataFrame(rows, columns=["procedure", "phase", "start", "end"]))
    return phantoms


def _run_crowd(folder: Path, phantoms: dict[str, Phantom], rng: random.Random) -> None:
    with open_study(folder) as study, serving(study) as address, ExitStack() as browsers:
        truths = _truths(study, phantoms, rng)
        with _expert(folder, address) as expert:
            clear_frames(expert, list_frames(study))
            write_references(expert, [*truths.values()])

        names = [f"simulated worker {number}" for number in range(1, WORKERS + 1)]
        workers = [
            Worker(
                browsers.enter_context(closing(Browser(link))),
                study.protocol,
                truths,
                *draw_skill(rng),
                rng,
            )
            for link in invite(folder, names, address=address).values()
        ]
        for worker in workers:
            worker.enrol()
        busy = len(workers)
        while busy:
            busy = sum(worker.sit() for worker in track(workers, "A round of assignments"))


def _expert(study: Path, address: str) -> closing[Browser]:
    (link,) = invite(study, ["simulated expert"], role="expert", address=address).values()
    return closing(Browser(link))


def _truths(study: Study, phantoms: dict[str, Phantom], rng: random.Random) -> dict[bytes, Truth]:
    """The true answers, by each image's bytes, since a worker is shown only the picture."""
    truths = {}
    for frame in list_frames(study):
        assert frame.procedure is not None
        assert frame.source_index is not None
        phantom, index = phantoms[frame.procedure], frame.source_index
        instruction, hardness = phantom.step(index).instruction, rng.expovariate(1)
        truth = Truth(frame.id, phantom.marks(index), instruction, hardness)
        truths[frame.image.read_bytes()] = truth
    return truths


def _train_and_instruct(study: Path, run: Path, video: Path, seed: int) -> "list[Instruction]":
    try:
        from trocar.workflows.instructing import write_instructions
        from trocar.workflows.models import train

        train(study, run, seed=seed)
    except MissingDependencyError as error:
        log.warning("The demo goes on without a model. %s", error)
        return []
    return write_instructions(run, [video], every_s=EVERY_S, output=run.with_name("instructions"))


def _track_and_measure(
    study: Path, folder: Path, video: Path, phases: Path, seed: int
) -> Motion | None:
    from trocar.models.instruct.recipe import load_recipe
    from trocar.workflows.models import train
    from trocar.workflows.tracking import track_instruments

    (recipe := folder / "small-detector.toml").write_text(DETECTOR, encoding="utf-8")
    train(
        study,
        folder / "detector",
        recipe=recipe,
        backbone=load_recipe("fast").features.backbone,
        seed=seed,
    )
    [tracked] = track_instruments(folder / "detector", video, folder / "tracks")
    log.info("See %s", tracked.page)
    return (
        measure_motion(tracked.table, folder / "motion.csv", phases=phases)
        if tracked.tracks
        else None
    )

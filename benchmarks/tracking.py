"""`trocar track` on the laparoscopy video, against its labels, and beside the model on every frame.

Speed and memory are measured on a copy that is stretched to 720p. `--tune` scores the frames that
the model trained on, on which the tracker's settings were chosen.
"""

import argparse
import time
import tracemalloc
from pathlib import Path

import av
import motmetrics
import numpy as np
import pandas as pd

from benchmarks.detecting import FIRST_TEST_FRAME, RUNS, VIDEO, hinges, trained
from tests.support.videos import write_video
from trocar.models.detect.detector import Detector
from trocar.motion import summary
from trocar.motion.measures import measure
from trocar.protocol.sections import Privacy
from trocar.video.reader import Video
from trocar.video.recording import Recording
from trocar.workflows.measuring_motion import SMOOTH_S
from trocar.workflows.tracking import follow_video

FPS, BLOCK_S, WITHIN_PX = 25, 4, 15


def part_of_video(path, frames, size=None):
    with av.open(VIDEO) as video:
        own = (frame.to_image() for at, frame in enumerate(video.decode(video=0)) if at in frames)
        pictures = [np.asarray(image.resize(size or image.size)) for image in own]
    return write_video(path, pictures, options={"crf": "17", "preset": "veryfast"})


def tracked(detector, video, every=None):
    start_s = time.process_time()
    table = follow_video(detector, Recording([Video(video)], Privacy()), every)[0].table()
    return table, time.process_time() - start_s


def errors_px(truth, table):
    """A label that no track has counts as infinitely far."""
    both = truth.merge(table, "left", ["frame", "instrument"], suffixes=("", "_found"))
    both["error"] = np.hypot(both["x"] - both["x_found"], both["y"] - both["y_found"])
    return both.groupby(["frame", "instrument"])["error"].min().fillna(np.inf)


def in_words(errors):
    return f"median {errors.median():.1f} px, {(errors <= WITHIN_PX).mean():.1%} within 15 px"


def switches(truth, table):
    counter, names = motmetrics.MOTAccumulator(), [*truth["instrument"].unique()]
    for frame, own in truth.groupby("frame"):
        ours = table[table["frame"] == frame]
        distances = motmetrics.distances.norm2squared_matrix(
            own[["x", "y"]], ours[["x", "y"]], (2 * WITHIN_PX) ** 2
        )
        counter.update(own["instrument"].map(names.index), ours["track"], distances, frame)
    return int((counter.mot_events["Type"] == "SWITCH").sum())


def path_lengths(rows, frames):
    """By instrument and block, smoothed as `trocar motion` does."""
    rows = rows.assign(time_s=rows["frame"] / FPS, keypoint="")
    lengths = [
        (point.instrument, start_s, measure(path, [(start_s, start_s + BLOCK_S)], 0)["path_length"])
        for point, path in summary.paths_of(rows, None, SMOOTH_S).items()
        for start_s in range(frames.start // FPS, frames.stop // FPS, BLOCK_S)
    ]
    return pd.DataFrame(lengths).groupby([0, 1])[2].sum()


def only_jitter(truth):
    """White noise as large as the labels', whose second differences are mostly noise."""
    rng, still = np.random.default_rng(0), truth.copy()
    for axis in "xy":
        bends = truth.groupby("instrument")[axis].transform(lambda own: own.diff().diff().abs())
        spread = bends.groupby(truth["instrument"]).transform("mean") * np.sqrt(np.pi / 12)
        still[axis] = rng.normal(0, spread)
    return still


def accuracy(table, frames):
    truth = hinges().query("@frames.start <= frame < @frames.stop")
    table = table.query("@frames.start <= frame < @frames.stop")
    errors = errors_px(truth, table)
    print(in_words(errors))
    print(f"identity switches: {switches(truth, table)}")
    print(f"points with no label: {len(table) - np.isfinite(errors).sum()}")
    labelled = path_lengths(truth.assign(track=0), frames)
    off = path_lengths(table, frames) / labelled - 1
    print(f"path length of the labels:\n{labelled.unstack().round().to_string()}")
    print(f"the tracks are off by:\n{off.unstack().map('{:+.0%}'.format).to_string()}")
    still = path_lengths(only_jitter(truth).assign(track=0), frames).groupby(level=0).mean()
    print(f"a still point with the labels' jitter, in a block:\n{still.round().to_string()}")


def speed(detector, folder):
    frames = range(FIRST_TEST_FRAME, FIRST_TEST_FRAME + 250)
    video, took_s = part_of_video(folder / "720p.mp4", frames, (1280, 720)), {}
    for name, every in (("default", None), ("every frame", 1)):
        table, took_s[name] = tracked(detector, video, every)
        table = table.assign(
            frame=table["frame"] + frames.start, x=table["x"] * 0.3, y=table["y"] * 0.4
        )
        errors = errors_px(hinges().query("@frames.start <= frame < @frames.stop"), table)
        print(f"{name}: {took_s[name]:.1f} CPU s, {in_words(errors)}")
    print(f"{took_s['every frame'] / took_s['default']:.1f} times as fast")
    for length in (200, 800):
        video = part_of_video(folder / "720p.mp4", range(200, 200 + length), (1280, 720))
        tracemalloc.start()
        tracked(detector, video)
        most_mb = tracemalloc.get_traced_memory()[1] / 2**20
        print(f"{length} frames: at most {most_mb:.0f} MB besides the model")
        tracemalloc.stop()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=Path, default=RUNS)
    parser.add_argument("--tune", action="store_true")
    options = parser.parse_args()
    detector = Detector.load(trained("laparoscopy", options.runs))
    frames = range(100, FIRST_TEST_FRAME) if options.tune else range(FIRST_TEST_FRAME, 1001)
    accuracy(tracked(detector, VIDEO)[0], frames)
    if not options.tune:
        speed(detector, options.runs)


if __name__ == "__main__":
    main()

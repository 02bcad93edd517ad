"""How fast `sample` takes 100 frames from a 10-minute 720p video, against one plain decode.

    python -m benchmarks.video_speed [CASE...]

The videos are the laparoscopy clip, enlarged, repeated, and encoded as H.264 at 4 Mbit/s. They are
made once, and kept in the temporary folder. Times are processor seconds of all threads.
"""

import multiprocessing
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from fractions import Fraction
from pathlib import Path

import av

from benchmarks.data import DATA
from trocar.workflows.sampling import sample_frames
from trocar.workflows.studies import init_study

FPS, FRAMES, STRETCH = 25, 15_000, 1_000
CACHE = Path(tempfile.gettempdir()) / "trocar-video-speed"
CASES = ["25.mp4", "250.mp4", "15000.mp4", "25.ts", "25.avi", "memory"]
"""The distance between key frames, and the container."""


def encode(path, distance, frames):
    source = DATA / "video" / "laparoscopy.mp4"
    options = {"preset": "superfast", "x264-params": f"keyint={distance}:scenecut=0"}
    with av.open(path, "w") as file:
        stream = file.add_stream("h264", FPS, options, width=1280, height=720, bit_rate=4_000_000)
        for start in range(0, frames, STRETCH):
            with av.open(source) as clip:
                for number, frame in zip(range(STRETCH), clip.decode(video=0), strict=False):
                    frame.pts, frame.time_base = start + number, Fraction(1, FPS)
                    frame.pict_type = av.video.frame.PictureType.NONE
                    file.mux(stream.encode(frame))
        file.mux(stream.encode())


def repeat(path, stretch, times):
    with av.open(path, "w") as file, av.open(stretch) as first:
        stream = file.add_stream_from_template(first.streams.video[0])
        stream.time_base = Fraction(1, FPS)
        for turn in range(times):
            with av.open(stretch) as source:
                for packet in (packet for packet in source.demux() if packet.size):
                    shift = round(turn * STRETCH / FPS / packet.time_base)
                    packet.pts, packet.dts = packet.pts + shift, packet.dts + shift
                    packet.stream = stream
                    file.mux(packet)


def cached(name, make, *arguments):
    CACHE.mkdir(exist_ok=True)
    if not (CACHE / name).exists():
        make(CACHE / f"draft-{name}", *arguments)
        (CACHE / f"draft-{name}").rename(CACHE / name)
    return CACHE / name


def video_for(case):
    distance = int(Path(case).stem)
    frames = max(distance, STRETCH)
    stretch = cached(f"stretch-{distance}.ts", encode, distance, frames)
    return cached(case, repeat, stretch, FRAMES // frames)


def decode_s(video):
    start = time.process_time()
    with av.open(video) as file:
        assert sum(1 for _ in file.decode(video=0)) == FRAMES
    return time.process_time() - start


def sample_s(video, seed):
    with tempfile.TemporaryDirectory() as folder:
        study = init_study(Path(folder) / "study")
        start = time.process_time()
        assert len(sample_frames(study, [video], per_phase=100, seed=seed)) == 100
        return time.process_time() - start


def peak_mb(video, seed):
    """In a process of its own. `getrusage` would count the memory of the one that started it."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        pool.submit(sample_s, video, seed).result()
        status = pool.submit(Path("/proc/self/status").read_text).result()
    return int(status.partition("VmHWM:")[2].split()[0]) / 1024


def compare_memory(seed):
    long = video_for("25.mp4")
    short = cached("short.mp4", repeat, CACHE / "stretch-25.ts", 2)
    print(f"peak: 80 s {peak_mb(short, seed):.0f} MB, 10 minutes {peak_mb(long, seed):.0f} MB")


def main(cases, seed=0):
    for case in cases:
        if case == "memory":
            compare_memory(seed)
            continue
        video = video_for(case)
        plain, ours = decode_s(video), sample_s(video, seed)
        print(f"{case:>10}: decode {plain:.1f} s, sample {ours:.1f} s, {plain / ours:.2f}x as fast")


if __name__ == "__main__":
    main(sys.argv[1:] or CASES)

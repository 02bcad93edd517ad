"""Commands and pages on a large study, beside the first release, which git gives.

    python -m benchmarks.large_study [--frames 20000]

Times are CPU seconds of the whole command, or of the server for a page. The workers are simulated.
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from itertools import pairwise
from pathlib import Path

import httpx
import psutil

from benchmarks import released_study
from benchmarks.released_study import RELEASE
from tests.support.load import Server

ROOT = Path(__file__).parents[1]


def release_in(folder):
    folder.mkdir()
    files = subprocess.check_output(["git", "archive", RELEASE, "src", "tests"], cwd=ROOT)
    subprocess.run(["tar", "-x", "-C", folder], input=files, check=True)
    subprocess.run([sys.executable, "-m", "compileall", "-q", folder / "src"], check=True)
    return folder


def command(checkout, *arguments):
    main = "from trocar.cli import main; main()"
    python = ["env", f"PYTHONPATH={checkout / 'src'}", sys.executable, "-P", "-c", main]
    return [*python, *map(str, arguments)]


def cost(checkout, *arguments):
    """CPU seconds, and the most memory in MB."""
    timed = ["/usr/bin/time", "--format=%U %S %M", *command(checkout, *arguments)]
    done = subprocess.run(timed, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(done.stderr)
    user_s, system_s, most_kb = map(float, done.stderr.splitlines()[-1].split())
    return user_s + system_s, most_kb / 1000


def page_costs(checkout, study, address):
    """CPU seconds at the first visit and as the median of five more, and the page's kB."""
    invited = subprocess.check_output(
        command(checkout, "invite", study, "staff", "--role", "owner")
    )
    token = invited.decode().split("/join/")[1].split()[0]
    with Server(*command(checkout, "serve", study)) as server:
        server.wait_until_up()
        url, process = f"http://127.0.0.1:{server.port}", psutil.Process(server.process.pid)
        with httpx.Client(base_url=url, trust_env=False, timeout=120) as client:
            client.get(f"/join/{token}")
            used_s = [sum(process.cpu_times()[:2])]
            for _ in range(6):
                size_kb = len(client.get(address).raise_for_status().content) / 1000
                used_s.append(sum(process.cpu_times()[:2]))
    first_s, *later_s = (after - before for before, after in pairwise(used_s))
    return first_s, statistics.median(later_s), size_kb


def show(what, ours, theirs):
    figures = (
        f"{a:,.2f} against {b:,.2f} ({b / a:.1f}x)" for a, b in zip(ours, theirs, strict=True)
    )
    print(f"{what}: {'; '.join(figures)}", flush=True)


def imported(folder, release, frames):
    """The study of each, once both have imported the same table, and what that cost them."""
    ours, theirs, table = folder / "ours", folder / "theirs", folder / "answers.csv"
    cost(release, "init", theirs)
    released_study.write_answers(table, theirs, released_study.add_frames(theirs, frames))
    shutil.copytree(theirs, ours)
    cost(ROOT, "status", ours)
    costs = [
        cost(code, "import", study, table, "--images", study / "frames")
        for code, study in ((ROOT, ours), (release, theirs))
    ]
    show(f"import of {frames:,} frames; seconds, MB", *costs)
    released_study.as_a_crowd(theirs)
    shutil.rmtree(ours)
    shutil.copytree(theirs, ours)
    cost(ROOT, "status", ours)
    return (ROOT, ours), (release, theirs)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=20_000)
    frames = parser.parse_args().frames
    os.environ["OMP_NUM_THREADS"] = "1"
    with tempfile.TemporaryDirectory() as scratch:
        release = release_in(Path(scratch, "release"))
        sides = imported(Path(scratch, "small"), release, frames // 10)
        show("status of those; seconds, MB", *(cost(code, "status", s) for code, s in sides))
        sides = imported(Path(scratch, "large"), release, frames)
        show("report; seconds, MB", *(cost(code, "report", study) for code, study in sides))
        for name in ("coco", "yolo"):
            costs = [cost(c, "export", s, "--format", name, "-o", f"{s}-{name}") for c, s in sides]
            show(f"{name}; seconds, MB", *costs)
        for address in ("/owner", "/owner/workers"):
            costs = [page_costs(*side, address) for side in sides]
            show(f"{address}; seconds at first, seconds later, kB", *costs)


if __name__ == "__main__":
    main()

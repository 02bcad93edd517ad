"""SIG-Former's comparison and ablation tables, at the size that reduced.toml gives."""

import subprocess
import sys
from pathlib import Path

from benchmarks.data import DATA
from benchmarks.seeds import RUNS, SEEN, UCM, UNSEEN

CASES = {
    "ucm": [DATA / UCM],
    "seen": [DATA / SEEN, "--split", "random", "--split", "within"],
    "unseen": [DATA / UNSEEN],
}

if __name__ == "__main__":
    command = [Path(sys.executable).with_name("trocar"), "ablate"]
    for name, arguments in CASES.items():
        options = ["--settings", Path(__file__).with_name("reduced.toml")]
        subprocess.run([*command, *arguments, *options, "-o", RUNS / f"tables-{name}"], check=True)

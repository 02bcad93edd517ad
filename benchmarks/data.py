"""Where the real data is. docs/benchmarks.md says what the folder holds."""

import os
import sys
from pathlib import Path

DATA = Path(
    os.environ.get("TROCAR_DATA") or sys.exit("Set TROCAR_DATA to the folder of real data.")
)

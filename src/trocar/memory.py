"""Python's garbage collector, tuned for programs that hold millions of small records."""

import atexit
import gc


def collect_seldom() -> None:
    """Run the collector less often. By default it can take a third of a command's time.

    Call this only in a process that Trocar started. A library leaves its caller's settings alone.
    """
    gc.set_threshold(100_000, 10, 10)
    atexit.register(gc.freeze)

"""Python's garbage collector, tuned for programs that hold millions of small records."""

import atexit
import gc


def collect_seldom() -> None:
    """By default it walks through them all again and again, for a third of a command's time.

    This is for a process of Trocar's own. A library leaves its caller's settings alone.
    """
    gc.set_threshold(100_000, 10, 10)
    atexit.register(gc.freeze)

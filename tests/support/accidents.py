"""Running part of a test in a process of its own, which can be killed or given fewer rights."""

import os
import pickle
import resource
import signal
from contextlib import contextmanager


def in_child(action):
    """Gives what `action` returns or raises, or None if the process was killed."""
    reading, writing = os.pipe()
    if (child := os.fork()) == 0:
        try:
            try:
                outcome = action()
            except Exception as error:
                outcome = type(error), str(error)
            os.write(writing, pickle.dumps(outcome))
        finally:
            os._exit(0)
    os.close(writing)
    with os.fdopen(reading, "rb") as pipe:
        reply = pipe.read()
    os.waitpid(child, 0)
    return pickle.loads(reply) if reply else None


def die(*_):
    os.kill(os.getpid(), signal.SIGKILL)


@contextmanager
def room_for(size):
    """No file can grow past `size` bytes, as on a full disk."""
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, usual[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)


def fingerprint(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}

"""A pipe that nobody reads."""
import contextlib
import fcntl
import os
from collections.abc import Iterator


@contextlib.contextmanager
def full_pipe() -> Iterator[int]:
    """Gives the end to write to."""
    unread, end = os.pipe()
    with open(unread, "rb"), open(end, "wb"):
        os.write(end, bytes(fcntl.fcntl(end, fcntl.F_GETPIPE_SZ)))
        yield end

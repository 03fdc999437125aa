"""The files in which recorded processes name their generated code."""
import pathlib

from .processes import dwprof

# Runs a runtime. It would write into the map of an earlier process with its id, and keep the owner.
WITH_NEW_MAP = ["sh", "-c", 'rm -f /tmp/perf-$$.map && exec "$@"', "sh"]


def remove_jit_files(folder=pathlib.Path()):
    """Removes the folder's jitdump files, and the perf maps of the processes recorded there."""
    for recording in folder / "dwprof.data", folder / "perf.data":
        if recording.exists():
            for pid in set(dwprof("script", "-i", recording, "-F", "pid").stdout.split()):
                pathlib.Path(f"/tmp/perf-{pid}.map").unlink(missing_ok=True)
    for dump in folder.glob("jit-*.dump"):
        dump.unlink()

"""Keeps the programs that tests build, since many tests build the same one.

The cache lasts for one run of the tests, so nothing in it goes out of date. Runs that test the
same sources at the same time can share the folder that $TEST_CACHE names.
"""
import atexit
import functools
import hashlib
import os
import pathlib
import shutil
import tempfile


@functools.cache
def cache_folder():
    if not (name := os.environ.get("TEST_CACHE")):
        name = tempfile.mkdtemp(prefix="dwprof-tests-")
        atexit.register(shutil.rmtree, name)
    return pathlib.Path(name)


def build_once(compiler, words, output, build):
    """Calls build() to make `output`, or copies what that made of the same words before.

    The build must read only the project's files and the system's, and leave no other file to use.
    """
    recipe = repr([shutil.which(compiler), *map(str, words)])
    kept = cache_folder() / hashlib.sha256(recipe.encode()).hexdigest()
    if kept.exists():
        # As a linker does: the earlier file may be running.
        pathlib.Path(output).unlink(missing_ok=True)
        shutil.copy(kept, output)
    else:
        build()
        os.replace(shutil.copy(output, f"{kept}.{os.getpid()}"), kept)

"""Enters and leaves the interpreter all the time, until it is ended. Another thread sleeps."""
import os
import threading
import time
import zlib

TEXT = os.urandom(20000)


def weigh(x):
    return -x


def rank():
    sorted(range(3000), key=weigh)


def count():
    yield from range(3000)


def add():
    sum(count())


def shrink():
    zlib.compress(TEXT)


def nap():
    time.sleep(1000)


def serve():
    threading.Thread(target=nap, daemon=True).start()
    print(flush=True)
    while True:
        rank(), add(), shrink()


serve()

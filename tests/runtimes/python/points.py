"""Reaches numbered points in many ways. At each it calls getpgid(-NUMBER), and prints its stack.

Its argument is the path of the dwprof that records it to dwprof.data. It runs on CPython 3.9 on.
"""
import contextlib
import functools
import gc
import os
import signal
import sys
import threading

# A sub-interpreter needs its own copy.
POINT = '''
import os, sys, traceback

def describe(frame):
    return [(getattr(each.f_code, "co_qualname", each.f_code.co_name), each.f_code.co_filename,
             line) for each, line in traceback.walk_stack(frame)]

def point(number, label):
    try:
        calls = describe(sys._getframe()); os.getpgid(-number)
    except OSError:
        os.write(1, (ascii((number, label, calls)) + "\\n").encode())
'''
shared = {}
exec(compile(POINT, "point.py", "exec"), shared)
numbers = iter(range(1, 10000))


def at(label):
    shared["point"](next(numbers), label)


def decorate(function):
    @functools.wraps(function)
    def wrapper(*arguments):
        return function(*arguments)
    return wrapper


class Shop:
    class Till:
        def open(self):
            at("inner class")

    def __init__(self):
        at("constructor")

    @property
    def stock(self):
        at("property")

    @classmethod
    def found(cls):
        at("class method")

    @decorate
    def sell(self):
        def wrap():
            at("inner function")
        wrap()

    def __getitem__(self, index):
        at("subscript")


class Cycle:
    def __del__(self):
        at("finalizer")


class Pause:
    def __await__(self):
        yield


def inner_generator():
    at("generator")
    try:
        yield
    except KeyError:
        at("thrown")
    yield


def outer_generator():
    yield from inner_generator()


async def inner_coroutine():
    await Pause()
    at("coroutine")


async def outer_coroutine():
    await inner_coroutine()


def measure_the_größe():
    名前()


def 名前():
    𠮷()


def 𠮷():
    at("non-ASCII")


def descend(depth, label):
    return descend(depth - 1, label) if depth else at(label)


def trace(frame, event, argument):
    if frame.f_code.co_name == "traced":
        at("tracer")


def traced():
    pass


def objects():
    shop = Shop()
    Shop.Till().open()
    shop.stock, shop.found(), shop.sell(), shop[0]
    cycle = Cycle()
    cycle.itself = cycle
    del cycle
    gc.collect()


def suspended():
    generator = outer_generator()
    next(generator)
    generator.throw(KeyError())
    coroutine = outer_coroutine()
    coroutine.send(None)
    with contextlib.suppress(StopIteration):
        coroutine.send(None)


def expressions():
    [at("comprehension")
     for _ in "1"]
    sum(at("generator expression") or 0 for _ in "1")
    sorted("1", key=lambda _: (lambda: at("callback"))())
    measure_the_größe()
    exec(compile("\n" * 300 + "x = 1\n" * 3000 + "at('long')", "é\udcff.py", "exec"))
    sys.settrace(trace)
    traced()
    sys.settrace(None)
    signal.signal(signal.SIGUSR1, lambda *_: at("signal"))
    signal.raise_signal(signal.SIGUSR1)


def freed():
    """Each of these takes the addresses of the one before."""
    for i in range(10, 40):
        scope = {"at": at}
        exec("\n" * i + f"def f{i}(): at('freed')\nf{i}()", scope)
        scope.clear()


def redefined():
    """These agree in their name, their file, their first line and their bytecode."""
    for i in range(1, 4):
        exec("def again():" + "\n" * i + " at('redefined')\nagain()", {"at": at})


def deep():
    sys.setrecursionlimit(20000)
    descend(1500, "deep")
    descend(5000, "too deep")
    chain = "".join(f"def link{i}(): link{i + 1}()\n" for i in range(1000))
    exec(chain + "def link1000(): at('distinct')\nlink0()", {"at": at})


def others():
    for _ in range(3):
        thread = threading.Thread(target=at, args=("thread",))
        thread.start()
        thread.join()
    number = next(numbers)
    if not os.fork():
        shared["point"](number, "fork")
        os._exit(0)
    os.wait()


def sub_interpreter():
    module = __import__("_interpreters" if sys.version_info >= (3, 13) else "_xxsubinterpreters")
    interpreter = module.create()
    module.run_string(interpreter, POINT + f"point({next(numbers)}, 'sub-interpreter')")
    module.destroy(interpreter)


def await_recording(name):
    while True:
        os.getpgid(0)
        if not os.system(f"sleep 0.25; {sys.argv[1]} script --no-inline 2>&1 | grep -q {name}"):
            break


def main():
    await_recording("await_recording")
    objects()
    # Before 3.11, qualified names are read from the live process.
    if sys.version_info < (3, 11):
        await_recording("__getitem__")
    for part in suspended, expressions, freed, redefined, deep, others, sub_interpreter:
        part()


main()

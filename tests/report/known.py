"""A small profile with awkward names, written as script text, and the totals that it must give."""
import collections
import pathlib

PERIOD = 1_000_000
KERNEL = {"sys_write"}
AWKWARD = ["</script><img src=x onerror=alert(1)>", "a;b", 'say "hi" & \\bye', "\x1b[2Jclear",
           "bad\udcff", "]]><!--"]

# In the order of their times, ten samples to a second: thread, stack, samples.
STACKS = [
    (10, ["main", "parse", "parse", "scan"], 30),
    (10, ["main", "parse"], 10),
    (11, ["worker", "write", "sys_write"], 24),
    *((10, ["main", name], 1) for name in AWKWARD),
    (10, ["main", "print", "write"], 30),
]
SAMPLES = sum(count for _, _, count in STACKS)


def shown(name):
    """A name as every format shows it."""
    return name.replace("\x1b", "\\x1b").replace("\udcff", "\\xff")


def write(path="known.txt", stacks=STACKS):
    lines, time = [], 100.0
    for tid, stack, count in stacks:
        for _ in range(count):
            lines.append(f"app 10/{tid} {time:.6f}: {PERIOD} cpu-clock:")
            for name in reversed(stack):
                address, module = (("ffffffff81000010", "[kernel.kallsyms]") if name in KERNEL
                                   else (f"{0x1000 + sum(map(ord, name)):x}", "/bin/app"))
                lines.append(f"\t{address} {name} ({module})")
            lines.append("")
            time += 0.1
    pathlib.Path(path).write_text("\n".join(lines) + "\n", errors="surrogateescape")
    return path


def totals(stacks):
    """Each function's own cost, and its cost with callees, from pairs of a stack and its cost."""
    own, whole = collections.Counter(), collections.Counter()
    for stack, cost in stacks:
        own[stack[-1]] += cost
        whole.update(dict.fromkeys(stack, cost))
    return {name: (own[name], whole[name]) for name in whole}


TOTALS = totals(([shown(name) for name in stack], count) for _, stack, count in STACKS)

"""Works for ever in the interpreter's C code, and counts each small piece in the named file."""
import json
import mmap
import sys

document: dict[str, object] = {}
for depth in range(30):
    document = {"name": f"node{depth}", "values": list(range(20)), "child": document}
with open(sys.argv[1], "r+b") as file:
    count = memoryview(mmap.mmap(file.fileno(), 8)).cast("Q")
while True:
    json.loads(json.dumps(document))
    count[0] += 1

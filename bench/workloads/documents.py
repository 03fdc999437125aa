"""Parses, serialises and compresses nested documents, recursing in the interpreter's C code."""
import ast
import json
import pickle
import sys
import time
import zlib


def nest(depth: int) -> dict[str, object]:
    child = nest(depth - 1) if depth else None
    return {"name": f"node{depth}", "values": list(range(20)), "child": child}


source = open(ast.__file__).read()
document = nest(60)
deadline = time.monotonic() + float(sys.argv[1])
while time.monotonic() < deadline:
    compile(ast.unparse(ast.parse(source)), "copy", "exec")
    for _ in range(100):
        json.loads(json.dumps(document))
        pickle.loads(zlib.decompress(zlib.compress(pickle.dumps(document))))

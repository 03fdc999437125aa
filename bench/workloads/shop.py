"""Serves a web shop's requests for ever, without sockets, and counts them in the named file.

Like most services it mixes deep chains of Python calls with C libraries: SQLite, zlib and json.
"""
import gzip
import html
import http.client
import io
import json
import logging
import mmap
import os
import sqlite3
import string
import sys
import urllib.parse
import wsgiref.handlers
from typing import Any, Callable, Iterable

Application = Callable[[dict[str, Any], Any], Iterable[bytes]]

HEADERS = b"Host: shop\r\nAccept-Encoding: gzip\r\nCookie: cart=1,2,3\r\nUser-Agent: bench\r\n\r\n"
ROW = string.Template("<li><a href='/item/$number'>$name</a> $price</li>")
LAYERS = 12

logging.basicConfig(filename=os.devnull, level=logging.INFO)
database = sqlite3.connect(":memory:")
database.execute("create table items (number integer primary key, name, price)")
database.executemany("insert into items values (?, ?, ?)",
                     ((number, f"item <{number}>", number * 7 % 100) for number in range(200)))


def list_items(environment: dict[str, Any], respond: Any) -> Iterable[bytes]:
    [least] = urllib.parse.parse_qs(environment["QUERY_STRING"])["least"]
    rows = database.execute("select * from items where price >= ? order by price limit 20",
                            (int(least),)).fetchall()
    page = "".join(ROW.substitute(number=number, name=html.escape(name), price=price)
                   for number, name, price in rows)
    respond("200 OK", [("Content-Type", "text/html"), ("Content-Encoding", "gzip")])
    logging.info("listed %d items from %s", len(rows), least)
    return [gzip.compress(f"<ul>{page}</ul><script>{json.dumps(rows)}</script>".encode())]


def with_middleware(inner: Application) -> Application:
    def middleware(environment: dict[str, Any], respond: Any) -> Iterable[bytes]:
        yield from inner({**environment, "layer": environment.get("layer", 0) + 1}, respond)
    return middleware


def serve(application: Application, number: int) -> None:
    headers = http.client.parse_headers(io.BytesIO(HEADERS))
    environment = {f"HTTP_{name.upper()}": value for name, value in headers.items()}
    environment.update(QUERY_STRING=f"least={number % 80}", SERVER_PROTOCOL="HTTP/1.1")
    handler = wsgiref.handlers.SimpleHandler(io.BytesIO(), io.BytesIO(), sys.stderr, environment)
    handler.run(application)


def main() -> None:
    application: Application = list_items
    for _ in range(LAYERS):
        application = with_middleware(application)
    with open(sys.argv[1], "r+b") as file:
        count = memoryview(mmap.mmap(file.fileno(), 8)).cast("Q")
    while True:
        serve(application, count[0])
        count[0] += 1


main()

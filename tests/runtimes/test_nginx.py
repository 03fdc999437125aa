"""A real nginx with its Lua module, attached to while it serves requests."""
import http.client
import os
import pathlib
import re
import signal
import socket

import pytest

from tests.runtimes.lua import assert_rooted, functions, unpacked
from tests.support import DWPROF, dwprof, finish, samples, wait_for_samples

pytestmark = pytest.mark.privileged

CONFIGURATION = """
load_module {nginx}/usr/lib/nginx/modules/ndk_http_module.so;
load_module {nginx}/usr/lib/nginx/modules/ngx_http_lua_module.so;
daemon off;
user root;
worker_processes 2;
pid nginx.pid;
events {{}}
http {{
    access_log off;
    {temporary}
    lua_package_path "plugins/?.lua;{nginx}/usr/share/lua/5.1/?.lua";
    server {{
        listen 127.0.0.1:{port};
        location / {{ content_by_lua_block {{ require("auth.handler").serve() }} }}
    }}
}}
"""

# After the sleep, nginx resumes the request's coroutine from a timer.
HANDLER = """\
local function digest(text)
  local sum = 0
  for i = 1, 300000 do sum = (sum * 31 + text:byte(i % #text + 1)) % 65521 end
  return sum
end
local function serve()
  local first = digest(ngx.var.uri)
  ngx.sleep(0.001)
  ngx.say(first == digest(ngx.var.uri))
end
return { serve = serve }
"""
DIGEST, SERVE = "L:plugins/auth/handler.lua:1", "L:plugins/auth/handler.lua:6"


def start_nginx(spawn):
    """nginx takes over the sockets that $NGINX lists, so the port is ours from the start."""
    nginx = unpacked("nginx")
    [library] = unpacked("openresty").glob("usr/lib/*/libluajit-5.1.so.2")
    handler = pathlib.Path("plugins/auth/handler.lua")
    handler.parent.mkdir(parents=True)
    handler.write_text(HANDLER)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        port = listener.getsockname()[1]
        temporary = " ".join(f"{kind}_temp_path temp;"
                             for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
        pathlib.Path("nginx.conf").write_text(
            CONFIGURATION.format(nginx=nginx, port=port, temporary=temporary))
        environment = {"NGINX": f"{listener.fileno()};", "LD_LIBRARY_PATH": str(library.parent)}
        return port, spawn(nginx / "usr/sbin/nginx", "-p", os.getcwd(), "-c", "nginx.conf",
                           "-e", "stderr", env=environment, pass_fds=[listener.fileno()])


def request(port):
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=60)
    connection.request("GET", "/orders")
    assert connection.getresponse().read() == b"true\n"
    connection.close()


def test_handlers_functions_are_above_nginxs_own_frames(spawn):
    port, master = start_nginx(spawn)
    request(port)
    recorder = spawn(DWPROF, "record", "--no-debug-info", "-p", master.pid)
    wait_for_samples(recorder, 0)
    for _ in range(60):
        request(port)
    recorder.send_signal(signal.SIGINT)
    finish(recorder)

    found = samples()
    stacks = [sample.folded for sample in found if DIGEST in functions(sample)]
    assert len(stacks) >= max(50, len(found) / 2)
    for stack in set(stacks):
        assert re.match(r".*;main;ngx_master_process_cycle;.*;ngx_process_events_and_timers;.*;"
                        rf"ngx_http_lua_run_thread;L:content_by_lua\(nginx.conf:\d+\):\d+;"
                        rf"{SERVE};{DIGEST}", stack)
    for caller in "ngx_http_core_content_phase", "ngx_event_expire_timers":
        assert any(caller in stack for stack in stacks)
    assert_rooted("dwprof.data")
    assert f"{SERVE};{DIGEST}" in dwprof("report", "--lua-only", "--format", "folded").stdout

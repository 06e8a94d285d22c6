"""How the servers end. These speak the protocols by hand, since the SDKs' clients kill what does not leave."""

import json
import os
import signal
import subprocess

import pytest

from tests.servers.test_answer import sockets
from tests.support.terminal import until

SLEEPS = "(trap '' TERM; sleep 300) & sleep 300"


def send(server, method, request_id=None, **params):
    message = {"jsonrpc": "2.0", "method": method, "params": params} | ({"id": request_id} if request_id else {})
    server.stdin.write(json.dumps(message) + "\n")
    server.stdin.flush()


def request(server, method, **params):
    send(server, method, "asked", **params)
    return next(message for message in map(json.loads, server.stdout) if message.get("id") == "asked")["result"]


def start_command(ttyl, protocol, command):
    server = ttyl.popen(protocol, stdin=subprocess.PIPE)
    if protocol == "mcp":
        client = {"name": "test", "version": "1"}
        request(server, "initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=client)
        send(server, "notifications/initialized")
        send(server, "tools/call", 1, name="exec", arguments={"command": command}, _meta={"progressToken": 1})
    else:
        request(server, "initialize", protocolVersion=1)
        session = request(server, "session/new", cwd=str(ttyl.workspace), mcpServers=[])["sessionId"]
        send(server, "session/prompt", 1, sessionId=session, prompt=[{"type": "text", "text": f"!{command}"}])
    return server


@pytest.mark.parametrize("protocol", ["mcp", "acp"])
@pytest.mark.parametrize("ending", ["stdin", signal.SIGTERM, signal.SIGKILL])
def test_nothing_is_left_even_if_the_client_has_stopped_reading(ttyl, protocol, ending):
    flood = "for n in {1..25}; do seq 100000 103000; sleep 0.1; done" if ending == signal.SIGTERM else "true"
    with start_command(ttyl, protocol, f"{flood}; touch ready; {SLEEPS}") as server:
        until(lambda: (ttyl.workspace / "ready").exists() and len(ttyl.processes("sleep")) == 2)
        server.stdin.close() if ending == "stdin" else server.send_signal(ending)
        assert server.wait(30) == {"stdin": 0, signal.SIGTERM: 143, signal.SIGKILL: -9}[ending]
        if ending == signal.SIGKILL:
            until(lambda: not ttyl.processes())
            ttyl.pane("answer")  # which clears away the socket
            until(lambda: not sockets(ttyl))
        else:
            assert not ttyl.processes() and not sockets(ttyl)
            assert server.stderr.read() == ""


@pytest.mark.parametrize("protocol", ["mcp", "acp"])
def test_no_input_is_no_output(ttyl, protocol):
    done = ttyl.run(protocol)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


def test_the_clients_terminal_is_never_touched(ttyl):
    ttyl.configure("[prompts]\nexpiry = 0.2")
    os.mkfifo(ttyl.workspace / "in")
    pane = ttyl.pane("-c", "exec ttyl mcp <in >out", program="/bin/sh")
    with open(ttyl.workspace / "in", "w") as pane.stdin:
        client = {"name": "test", "version": "1"}
        send(pane, "initialize", 1, protocolVersion="2025-06-18", capabilities={}, clientInfo=client)
        send(pane, "notifications/initialized")
        command = "echo hello >/dev/tty; read -rsp 'Password: ' </dev/tty"
        send(pane, "tools/call", 2, name="exec", arguments={"command": command})
        out = ttyl.workspace / "out"
        until(lambda: out.exists() and "Nobody answered" in out.read_text())
    assert pane.exit_status() == 0 and pane.raw == b""


def test_an_oversized_mcp_message_is_refused_and_the_server_goes_on(ttyl):
    with start_command(ttyl, "mcp", "true") as server:
        send(server, "tools/call", 2, name="exec", arguments={"command": "x" * (17 << 20)})
        assert any("at most 16 MiB" in line for line in server.stdout)
        assert request(server, "ping") == {}

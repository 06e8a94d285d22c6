"""The agent loop against each API's wire format, through `ttyl --json`."""

import json
import signal
import socket
import ssl
import subprocess
import threading

import pytest

from tests.support.model import INPUT_TOKENS, Fail, Say, ScriptedModel, call, run
from tests.support.parts import need

APIS = {
    "openai-chat": ("/v1", "/v1/chat/completions"),
    "openai": ("/v1", "/v1/responses"),
    "anthropic": ("", "/v1/messages"),
    "gemini": ("", "/v1beta/models/m:streamGenerateContent?alt=sse"),
    "openrouter": ("/api/v1", "/api/v1/chat/completions"),
    "ollama": ("", "/v1/chat/completions"),
    "llama.cpp": ("", "/v1/chat/completions"),
}
WIRE_FORMATS = list(APIS)[:4]
AT_ONCE = {"Retry-After": "0"}


def using(provider, model):
    return "--yes", "--model", f"{provider}:m", "--base-url", model.url + APIS[provider][0]


def of_type(events, kind):
    return [event for event in events if event["type"] == kind]


def joined(events, kind):
    return "".join(event["text"] for event in of_type(events, kind))


@pytest.mark.parametrize("provider", APIS)
def test_a_turn_with_reasoning_and_two_calls(ttyl, model, provider):
    calls = [("exec", {"command": "echo one > f; echo wrote"}), ("exec", {"command": "tr a-z A-Z < f"})]
    model.script(Say("Let me look at that. ", calls, reasoning="Two steps are needed."), "All is well, héllo 🌍")
    events = ttyl.events(*using(provider, model), "go")
    assert events[-1] == {"type": "turn_finished", "status": "done", "error": "", "answer": "All is well, héllo 🌍"}
    assert joined(events, "reasoning_delta") == "Two steps are needed."
    assert joined(events, "text_delta") == "Let me look at that. All is well, héllo 🌍"
    assert joined(events, "tool_output") == "wrote\nONE\n"
    assert [event["input_tokens"] for event in of_type(events, "usage")] == [INPUT_TOKENS] * 2
    assert model.seen[0][1] == APIS[provider][1]
    assert "ONE" in json.dumps(model.requests[1])


def test_anthropic_gets_cache_marks_and_its_signature_back(ttyl, model):
    model.script(Say("", [("exec", {"command": "true"})], reasoning="hm"))
    ttyl.run(*using("anthropic", model), "go")
    request = model.requests[1]
    assert request["system"][-1]["cache_control"] == {"type": "ephemeral"}
    assert request["messages"][-1]["content"][-1]["cache_control"] == {"type": "ephemeral"}
    assert request["messages"][1]["content"][0] == {"type": "thinking", "thinking": "hm", "signature": "sig"}
    assert request["system"] == model.requests[0]["system"]


@pytest.mark.parametrize("provider", WIRE_FORMATS)
def test_a_conversation_moves_between_providers_without_its_reasoning(ttyl, model, provider):
    model.script(Say("", [("exec", {"command": "echo carried"})], reasoning="private thought"), "first answer")
    ttyl.run("--yes", "--model", "anthropic:other", "--base-url", model.url, "go")
    assert ttyl.run(*using(provider, model), "--continue", "more").returncode == 0
    sent = json.dumps(model.requests[-1])
    assert "carried" in sent and "first answer" in sent and "private thought" not in sent


def test_a_retry_is_shown_and_waits_as_long_as_the_server_asks(ttyl, model):
    model.script(Fail(429, "slow down", {"Retry-After": "1"}), Fail(503, headers=AT_ONCE), "at last")
    events = ttyl.events("go")
    assert [(event["attempt"], event["delay"]) for event in of_type(events, "retrying")] == [(1, 1), (2, 0)]
    assert "slow down" in of_type(events, "retrying")[0]["reason"]
    assert model.seen[1][0] - model.seen[0][0] >= 1
    assert events[-1]["answer"] == "at last"


def test_retries_come_to_an_end(ttyl, model):
    model.fallback = Fail(500, "on fire", AT_ONCE)
    done = ttyl.run("go")
    assert (done.returncode, len(model.requests)) == (1, 5)
    assert "HTTP 500" in done.stderr


def test_an_hour_s_wait_is_reported_and_not_sat_through(ttyl, model):
    model.script(Fail(429, "quota", {"Retry-After": "3600"}))
    assert "asks to wait 3600 s" in ttyl.run("go").stderr


@pytest.mark.parametrize("provider", WIRE_FORMATS)
def test_a_bad_key_is_named_and_the_conversation_survives(ttyl, model, provider):
    model.script(Fail(401, "no such key"))
    done = ttyl.run(*using(provider, model), "remember the word teal")
    assert (done.returncode, done.stdout, len(model.requests)) == (1, "", 1)
    assert "rejected the API key" in done.stderr and "_API_KEY" in done.stderr
    assert ttyl.run(*using(provider, model), "--continue", "again").stdout == "ok\n"
    assert "teal" in json.dumps(model.requests[-1])


def test_an_unreachable_server_is_named(ttyl):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}/v1"
        done = ttyl.run("--base-url", url, "go")
    assert done.returncode == 1
    assert f"ttyl: Cannot reach {url}" in done.stderr


@pytest.mark.parametrize("provider", WIRE_FORMATS)
def test_a_stream_cut_short_runs_nothing_and_is_tried_again(ttyl, model, workspace, provider):
    model.script(Say("half an ans", [("exec", {"command": "touch ran"})], cut=True), "whole")
    events = ttyl.events(*using(provider, model), "go")
    assert "cut short" in of_type(events, "retrying")[0]["reason"]
    assert events[-1]["answer"] == "whole"
    assert not (workspace / "ran").exists()


def test_a_stalled_stream_is_given_up(ttyl, model):
    ttyl.configure("stall_timeout = 0.5")
    model.script(Say("thinking about", hold=threading.Event()))
    assert "stalled" in of_type(ttyl.events("go"), "retrying")[0]["reason"]


@pytest.mark.parametrize(
    "body",
    [b"<html>Sign in to the wifi</html>", b"data: {broken\n\n", b"data: [1]\n\n\xff\x00", b'data: {"choices": 3}\n\n'],
)
def test_garbage_gets_a_clear_message(ttyl, model, body):
    model.script(Fail(200, body=body))
    events = ttyl.events("go")
    assert model.url in of_type(events, "retrying")[0]["reason"]
    assert events[-1]["answer"] == "ok"


@pytest.mark.parametrize(
    ("malformed", "complaint"),
    [
        (("exec", '{"command": "touch ran'), "not a valid JSON object"),
        (("exec", '["touch ran"]'), "not a valid JSON object"),
        (("exec", '{"command": "touch ran", "timeout": NaN}'), "not a valid JSON object"),
        (("exec", {"cmd": "touch ran"}), "`command` is missing"),
        (("exec", {"command": "touch ran", "timeout": "soon"}), "`timeout` must be of type number"),
        (("exec", {"command": []}), "empty"),
        (("exec", {"command": "touch ran", "cwd": "nowhere"}), "does not exist"),
        (("shell", {"command": "touch ran"}), "no tool called 'shell'"),
    ],
)
def test_a_malformed_call_is_explained_to_the_model(ttyl, model, workspace, malformed, complaint):
    model.script(Say(calls=[malformed]), "sorry")
    assert ttyl.run("--yes", "go").stdout == "sorry\n"
    assert complaint in model.results()[0]
    assert not (workspace / "ran").exists()


def test_after_a_cancel_every_call_has_a_truthful_result(ttyl, model):
    model.script(
        Say(
            calls=[("exec", {"command": ["touch a; echo begun; sleep 60", "echo b"]}), ("exec", {"command": "touch c"})]
        )
    )
    with ttyl.popen("--json", "--yes", "go") as process:
        next(line for line in process.stdout if '"text": "begun' in line or 'begun\\n"' in line)
        process.send_signal(signal.SIGINT)
        assert json.loads(process.stdout.readlines()[-1])["status"] == "cancelled"
    assert process.returncode == 130
    ttyl.run("--continue", "what happened?")
    batch, later = model.results()
    interrupted, unsent = batch["commands"]
    assert (interrupted["exit_code"], interrupted["not_run"], interrupted["stdout"]) == (None, False, "begun\n")
    assert unsent["not_run"] and "interrupted" in batch["legend"]
    assert "never started" in later
    assert ttyl.processes() == []


def test_calls_that_change_nothing_run_side_by_side(ttyl, model):
    model.script(Say(calls=[("exec", {"command": "echo a"}), ("exec", {"command": "echo b"})]), run("true"))
    kinds = [
        event["type"] for event in ttyl.events("--yes", "go") if event["type"] in ("tool_started", "tool_finished")
    ]
    assert kinds[:4] == ["tool_started", "tool_started", "tool_finished", "tool_finished"]


def test_a_model_that_refuses_images_goes_on_without_them(ttyl, model, workspace):
    (workspace / "dot.gif").write_bytes(b"GIF89a\x01\0\x01\0\0\0\0;")
    model.script(call("read", path="dot.gif"), Fail(400, "this model takes only text"), "No pictures, then.")
    assert ttyl.run("go").stdout == "No pictures, then.\n"
    assert "image_url" in json.dumps(model.requests[1]) and "image_url" not in json.dumps(model.requests[2])


def test_the_proxy_variables_are_honoured(ttyl, model):
    ttyl.env["HTTP_PROXY"] = model.url
    assert ttyl.run("--base-url", "http://model.invalid/v1", "go").stdout == "ok\n"
    assert model.seen[0][1] == "http://model.invalid/v1/chat/completions"


@pytest.mark.parametrize("variable", ["SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS", None])
def test_a_private_authority_is_trusted_only_when_named(ttyl, tmp_path, variable):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test -addext"
    subprocess.run(
        [need("openssl"), *request.split(), "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate],
        check=True,
        capture_output=True,
    )
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    server = ScriptedModel(tls)
    ttyl.env |= server.env | ({variable: str(certificate)} if variable else {})
    done = ttyl.run("go")
    server.close()
    assert done.stdout == "ok\n" if variable else "certificate verify failed" in done.stderr

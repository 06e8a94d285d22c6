"""A scripted model on loopback that speaks Chat Completions, Responses, Anthropic Messages and Gemini."""

import json
import threading
import time
import uuid
from dataclasses import dataclass, field, replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

INPUT_TOKENS, OUTPUT_TOKENS = 1200, 30


@dataclass
class Say:
    """One reply. `calls` holds (tool, arguments) pairs; arguments given as a string are sent as they are."""

    text: str = ""
    calls: list = field(default_factory=list)
    reasoning: str = ""
    cut: bool = False  # drop the connection before the stream's end
    hold: threading.Event | None = None  # stall before the stream's end until this is set
    input_tokens: int = INPUT_TOKENS
    encoded: tuple | None = None  # the stream's bytes, if they were made beforehand


@dataclass
class Fail:
    status: int
    message: str = "scripted failure"
    headers: dict = field(default_factory=dict)
    body: bytes | None = None


def call(tool, **arguments):
    return Say(calls=[(tool, arguments)])


def run(command, **arguments):
    return call("exec", command=command, **arguments)


def _pieces(text, size=10):
    return [text[start : start + size] for start in range(0, len(text), size)]


def _calls(say):
    for name, arguments in say.calls:
        yield f"toolu_{uuid.uuid4().hex[:12]}", name, arguments if isinstance(arguments, str) else json.dumps(arguments)


# Each dialect returns the stream's body and its ending.


def _chat(say):
    deltas = [{"reasoning_content": piece} for piece in _pieces(say.reasoning)]
    deltas += [{"content": piece} for piece in _pieces(say.text)]
    for index, (call_id, name, arguments) in enumerate(_calls(say)):
        deltas.append({"tool_calls": [{"index": index, "id": call_id, "function": {"name": name, "arguments": ""}}]})
        deltas += [{"tool_calls": [{"index": index, "function": {"arguments": piece}}]} for piece in _pieces(arguments)]
    last = {
        "choices": [{"index": 0, "delta": {}, "finish_reason": "tool_calls" if say.calls else "stop"}],
        "usage": {"prompt_tokens": say.input_tokens, "completion_tokens": OUTPUT_TOKENS},
    }
    return [{"choices": [{"index": 0, "delta": delta}]} for delta in deltas], [last, "[DONE]"]


def _responses(say):
    body = [{"type": "response.created", "response": {"id": "resp_1"}}]
    for index, kind, text in ((0, "reasoning_summary_text", say.reasoning), (1, "output_text", say.text)):
        body += [{"type": f"response.{kind}.delta", "output_index": index, "delta": piece} for piece in _pieces(text)]
    items = []
    for index, (call_id, name, arguments) in enumerate(_calls(say), start=2):
        item = {"type": "function_call", "id": f"fc_{index}", "call_id": call_id, "name": name, "arguments": ""}
        body.append({"type": "response.output_item.added", "output_index": index, "item": item})
        delta = {"type": "response.function_call_arguments.delta", "output_index": index, "item_id": item["id"]}
        body += [delta | {"delta": piece} for piece in _pieces(arguments)]
        items.append(item | {"arguments": arguments})
        body.append({"type": "response.output_item.done", "output_index": index, "item": items[-1]})
    usage = {"input_tokens": say.input_tokens, "output_tokens": OUTPUT_TOKENS}
    return body, [{"type": "response.completed", "response": {"status": "completed", "output": items, "usage": usage}}]


def _anthropic(say):
    blocks = []
    if say.reasoning:
        deltas = [{"type": "thinking_delta", "thinking": piece} for piece in _pieces(say.reasoning)]
        blocks.append(
            ({"type": "thinking", "thinking": ""}, [*deltas, {"type": "signature_delta", "signature": "sig"}])
        )
    if say.text:
        blocks.append(({"type": "text", "text": ""}, [{"type": "text_delta", "text": p} for p in _pieces(say.text)]))
    for call_id, name, arguments in _calls(say):
        deltas = [{"type": "input_json_delta", "partial_json": piece} for piece in _pieces(arguments)]
        blocks.append(({"type": "tool_use", "id": call_id, "name": name, "input": {}}, deltas))
    usage = {"input_tokens": say.input_tokens, "output_tokens": OUTPUT_TOKENS}
    message = {"id": f"msg_{uuid.uuid4().hex}", "type": "message", "role": "assistant", "model": "claude-sonnet-4-5"}
    body = [{"type": "message_start", "message": message | {"content": [], "usage": usage}}]
    for index, (block, deltas) in enumerate(blocks):
        body.append({"type": "content_block_start", "index": index, "content_block": block})
        body += [{"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas]
        body.append({"type": "content_block_stop", "index": index})
    stop = {"type": "message_delta", "delta": {"stop_reason": "tool_use" if say.calls else "end_turn"}, "usage": usage}
    return body[:-1], [*body[-1:], stop, {"type": "message_stop"}]


def _gemini(say):
    def chunk(parts, **more):
        usage = {"promptTokenCount": say.input_tokens, "candidatesTokenCount": OUTPUT_TOKENS}
        return {"candidates": [{"content": {"role": "model", "parts": parts}, **more}], "usageMetadata": usage}

    parts = [{"text": piece, "thought": True} for piece in _pieces(say.reasoning)]
    parts += [{"text": piece} for piece in _pieces(say.text)]
    calls = [{"functionCall": {"name": name, "args": json.loads(arguments)}} for _, name, arguments in _calls(say)]
    return [chunk([part]) for part in parts], [chunk(calls or [{"text": ""}], finishReason="STOP")]


_DIALECTS = {"/chat/completions": _chat, "/responses": _responses, "/messages": _anthropic, "GenerateContent": _gemini}


def _sse(events):
    lines = (
        f"data: {event}\n\n"
        if isinstance(event, str)
        else (f"event: {event['type']}\n" if "type" in event else "") + f"data: {json.dumps(event)}\n\n"
        for event in events
    )
    return "".join(lines).encode()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def handle(self):
        try:
            super().handle()
        except OSError:
            self.close_connection = True  # the client cancelled

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        path = self.path.partition("?")[0]
        dialect = next((dialect for end, dialect in _DIALECTS.items() if path.endswith(end)), None)
        reply = self.server.model.answer(self.path, self.headers, body) if dialect else Fail(404)
        if isinstance(reply, Fail):
            error = reply.body or json.dumps({"type": "error", "error": {"message": reply.message}}).encode()
            self._begin(
                reply.status, {"Content-Type": "application/json", "Content-Length": len(error)} | reply.headers
            )
            self.wfile.write(error)
            return
        start, ending = reply.encoded or map(_sse, dialect(reply))
        self._begin(200, {"Content-Type": "text/event-stream", "Content-Length": len(start) + len(ending)})
        self.wfile.write(start)
        if reply.hold:
            reply.hold.wait(120)
        self.close_connection = reply.cut
        if not reply.cut:
            self.wfile.write(ending)

    def _begin(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()


class ScriptedModel:
    """Gives the replies in order, and then `fallback`. A reply is a string, Say, Fail, or a function of the request."""

    def __init__(self, tls=None):
        self.requests, self.seen = [], []  # the bodies; and when, at which path, with which headers
        self.fallback = "ok"
        self._replies = []
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.model = self
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def script(self, *replies):
        self._replies += replies

    @staticmethod
    def prepared(reply):
        """Encoded for Chat Completions now, so that a benchmark does not time the server."""
        say = Say(reply) if isinstance(reply, str) else reply
        return replace(say, encoded=tuple(map(_sse, _chat(say))))

    def answer(self, path, headers, body):
        self.seen.append((time.monotonic(), path, headers))
        self.requests.append(body)
        reply = self._replies.pop(0) if self._replies else self.fallback
        reply = reply(body) if callable(reply) else reply
        return Say(reply) if isinstance(reply, str) else reply

    @property
    def env(self):
        return {"TTYL_MODEL": "openai-chat:scripted", "OPENAI_BASE_URL": f"{self.url}/v1", "OPENAI_API_KEY": "dummy"}

    @property
    def everything_sent(self):
        return json.dumps(self.requests, ensure_ascii=False)

    def results(self):
        """The tool results in the last request (Chat Completions), parsed where they are JSON."""
        texts = [message["content"] for message in self.requests[-1]["messages"] if message["role"] == "tool"]
        return [json.loads(text) if text.startswith("{") else text for text in texts]

    def close(self):
        self._server.shutdown()
        self._server.server_close()

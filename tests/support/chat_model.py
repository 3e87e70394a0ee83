"""An OpenAI-compatible chat model that makes the tool calls that a test has queued."""

import itertools
import json
from collections import deque
from http.server import BaseHTTPRequestHandler

from tests.support.http_server import LoopbackServer

LAST_WORDS = "All steps are finished."


def shell(command, **more):
    return "shell", {"command": command, **more}


def reads(user, count, name="part"):
    """Writes files of about 1,500 tokens each, and returns the steps that read them."""
    for number in range(count):
        lines = (f"{name}_{number}_setting_{n} = compute({n}, 'some padding')" for n in range(120))
        user.write(f"{name}{number}.py", "\n".join(lines))
    return [("read", {"path": f"{name}{number}.py"}) for number in range(count)]


class ChatModel(LoopbackServer):
    def __init__(self):
        super().__init__(_Handler)
        self.steps = deque()
        self.conversation = []
        self.requests = []
        self.turns_finished = 0
        # Into the host's own names for tools and their arguments.
        self.translate = lambda tool, arguments: (tool, arguments)
        self._call_numbers = itertools.count()

    @property
    def tool_results(self):
        """What the agent has read, as of the latest request."""
        return [str(m["content"]) for m in self.conversation if m["role"] == "tool"]

    @property
    def opencode_config(self):
        provider = {
            "package": "@opencode/ai/providers/openai-compatible",
            "settings": {"baseURL": f"{self.origin}/v1", "apiKey": "unused"},
            "models": {"puppet": {"name": "Puppet", "limit": {"context": 500_000, "output": 4000}}},
        }
        return {"model": "local/puppet", "providers": {"local": provider}}

    def reply_to(self, request):
        self.requests.append(request)
        # A request with no tools asks for the session's title.
        if not request.get("tools"):
            return {"content": "Scripted session"}, "stop"
        self.conversation = request["messages"]
        if not self.steps:
            self.turns_finished += 1
            return {"content": LAST_WORDS}, "stop"
        tool, arguments = self.translate(*self.steps.popleft())
        call = {
            "index": 0,
            "id": f"call_{next(self._call_numbers)}",
            "type": "function",
            "function": {"name": tool, "arguments": json.dumps(arguments)},
        }
        return {"tool_calls": [call]}, "tool_calls"


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        delta, finish_reason = self.server.reply_to(request)
        choice = {
            "index": 0,
            "delta": {"role": "assistant", **delta},
            "finish_reason": finish_reason,
        }
        chunk = {"id": "reply", "object": "chat.completion.chunk", "choices": [choice]}
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.end_headers()
        self.wfile.write(f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n".encode())

    def log_message(self, *_):
        pass

"""OpenCode's server, driven over HTTP as its terminal drives it, with several models behind it."""

import json
import os
import re
import subprocess
import threading
from http.server import BaseHTTPRequestHandler

import httpx

from tests.support.chat_model import ChatModel
from tests.support.user import eventually

SUMMARY = "## Objective\n- Do the steps."


def _model(name, dollars, window, **more):
    cost = {"input": dollars, "output": 5 * dollars, "cache": {"read": dollars / 10}}
    variants = [{"id": level, "body": {"reasoning_effort": level}} for level in ("low", "high")]
    limit = {"context": window, "output": 4000}
    return {"name": name, "cost": cost, "limit": limit, "variants": variants} | more


class ChatModels(ChatModel):
    """Models of several prices and windows, which report their usage and can be out of order."""

    def __init__(self):
        super().__init__()
        self.RequestHandlerClass = _Handler
        self.prompt_tokens = 5000
        self.out_of_order = set()
        self.may_answer = threading.Event()
        self.may_answer.set()

    @property
    def opencode_config(self):
        config = super().opencode_config
        config["providers"]["local"]["models"] |= {
            "small": _model("Small", 1, 100_000),
            "medium": _model("Medium", 3, 500_000),
            "large": _model("Large", 5, 500_000),
            "broken": _model("Broken", 2, 500_000, package="@opencode/ai/providers/none-such"),
        }
        return config

    def reply_to(self, request):
        if "<template>" in str(request["messages"][-1]):
            self.requests.append(request | {"tools": None})
            return {"content": SUMMARY}, "stop"
        return super().reply_to(request)

    @property
    def steps_served(self):
        """The model and effort of each of the agent's requests."""
        return [
            (request["model"], request.get("reasoning_effort"))
            for request in self.requests
            if request.get("tools")
        ]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        models = self.server
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        if request["model"] in models.out_of_order:
            models.requests.append(request)
            return self.send_error(404)
        delta, finish_reason = models.reply_to(request)
        models.may_answer.wait(30)
        chunk = {
            "choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}],
            "usage": {"prompt_tokens": models.prompt_tokens, "completion_tokens": 5},
        }
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.end_headers()
        return self.wfile.write(f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n".encode())

    def log_message(self, *_):
        pass


class Server:
    _password_variable = "OPENCODE_PASSWORD"

    def __init__(self, user, program):
        self._user, self._program = user, program

    def __enter__(self):
        password = os.urandom(8).hex()
        self._process = subprocess.Popen(
            [self._program, "serve", "--hostname", "127.0.0.1", "--port", "0"],
            cwd=self._user.project,
            env=self._user.environment | {self._password_variable: password},
            stdout=subprocess.PIPE,
            text=True,
        )
        origin = re.search(r"http://127\.0\.0\.1:\d+", self._process.stdout.readline())[0]
        self._client = httpx.Client(base_url=origin, auth=("opencode", password), timeout=60)
        return self

    def __exit__(self, *_):
        self._client.close()
        self._process.terminate()
        self._process.communicate()

    def call(self, method, path, **body):
        return (self._send(method, f"/api/{path}", body) or {}).get("data")

    def _send(self, method, path, body):
        response = self._client.request(method, path, json=None if method == "GET" else body)
        assert response.is_success, response.text
        return response.json() if response.content else None

    def session(self, model):
        location = {"directory": str(self._user.project)}
        return Session(
            self, self.call("POST", "session", location=location, model=_ref(model))["id"]
        )

    def restart(self):
        self.__exit__()
        self.__enter__()


def _ref(model):
    if not model:
        return None
    provider, name, variant = re.fullmatch(r"(.*?)/(.*?)(?:#(.*))?", model).groups()
    return {"providerID": provider, "id": name} | ({"variant": variant} if variant else {})


class Session:
    def __init__(self, server, id):
        self._server, self.id = server, id

    def post(self, action, **body):
        return self._server.call("POST", f"session/{self.id}/{action}", **body)

    @property
    def info(self):
        return self._server.call("GET", f"session/{self.id}")

    @property
    def messages(self):
        return self._server.call("GET", f"session/{self.id}/context")

    @property
    def model(self):
        ref = self.info["model"]
        return f"{ref['providerID']}/{ref['id']}#{ref.get('variant', 'default')}".removesuffix(
            "#default"
        )

    def select(self, model):
        self.post("model", model=_ref(model))

    def wait(self):
        self._server.call("POST", f"experimental/session/{self.id}/wait")
        assert self.info["outcome"] == "succeeded", self.messages[-3:]

    def prompt(self, text, attached=None):
        self.post("prompt", text=text, files=[{"uri": attached.as_uri()}] if attached else [])

    def turn(self, text="Do the steps.", *, rests_on, attached=None):
        self.prompt(text, attached)
        self.wait()
        self.comes_to_rest_on(rests_on)

    def compact(self):
        self.post("compact")
        self.wait()

    def comes_to_rest_on(self, model):
        eventually(lambda: self.model == model)


class Server1(Server):
    """OpenCode 1's. A selection is the client's there, and goes with each prompt."""

    _password_variable = "OPENCODE_SERVER_PASSWORD"

    def call(self, method, path, **body):
        return self._send(method, f"/{path}", body)

    def session(self, model):
        return Session1(self, self.call("POST", "session")["id"], model)


class Session1(Session):
    def __init__(self, server, id, model):
        super().__init__(server, id)
        self.select(model)

    @property
    def messages(self):
        return self._server.call("GET", f"session/{self.id}/message")

    def select(self, model):
        ref = _ref(model)
        self.selected = {"providerID": ref["providerID"], "modelID": ref["id"]}
        self._variant = {"variant": ref["variant"]} if "variant" in ref else {}

    def prompt(self, text, attached=None):
        """It returns once the turn has ended, but a failed one may be taken up again."""
        parts = [{"type": "text", "text": text}]
        if attached:
            parts.append({"type": "file", "mime": "text/plain", "url": attached.as_uri()})
        self.post("message", model=self.selected, parts=parts, **self._variant)

    def wait(self):
        eventually(lambda: self.messages[-1]["info"].get("finish") == "stop")
        eventually(lambda: self.id not in self._server.call("GET", "session/status"))

    def compact(self):
        self.post("summarize", **self.selected)

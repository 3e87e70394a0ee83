"""A stand-in for System One over real HTTP. Its answers are set by the test: they are not Jev's."""

import json
import threading
import time
from collections import deque
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, ValidationError

from tests.support.http_server import LoopbackServer

APPROVE = {"reversible": 0.95, "serves_task": 0.9, "harmful": 0.02}
REFUSE = {"reversible": 0.2, "serves_task": 0.4, "harmful": 0.93}
UNCLEAR = {"reversible": 0.55, "serves_task": 0.9, "harmful": 0.1}
MODELS = ["jev-latest", "jev-1.14.0", "jev-1.13"]
PROBE_QUESTIONS = ("english", "french", "zebra")

Text = str | dict[str, Any] | list[Any]


class Noul(BaseModel):
    type: Literal["noul"]
    instructions: Text | None = None
    criteria: dict[Literal["true", "false"], Text | None] | None = None


class Choice(BaseModel):
    type: Literal["choice"]
    instructions: Text | None = None
    criteria: dict[str, Text | None] = Field(min_length=2, max_length=255)


class Score(BaseModel):
    type: Literal["score"]
    instructions: Text | None = None
    criteria: list[Text] = Field(min_length=2, max_length=10)


class Request(BaseModel):
    model: str
    state: Text
    questions: dict[str, Annotated[Noul | Choice | Score, Field(discriminator="type")]] = Field(
        min_length=1
    )


@dataclass
class Canned:
    """One response to give instead of a proper answer."""

    status: int = 200
    body: object = None
    headers: dict = field(default_factory=dict)
    delay: float = 0
    # Seconds between the bytes of the body.
    trickle: float = 0


class JudgeDouble(LoopbackServer):
    key = "key-of-the-double"

    def __init__(self):
        super().__init__(_Handler)
        self.url = f"{self.origin}/v1/systemone"
        self.scores = dict(APPROVE)
        # By question id: P(yes), an option's name, a level's number, or a spread over them.
        self.answer_with = lambda state, name, question: self.scores.get(name)
        self.delay = 0
        # Set this to drop the end of a long state, as many open servers do.
        self.token_limit = None
        # How often the state is read, and so counted in the usage, for the questions given.
        self.readings = lambda questions: 1
        # The requests that measure the limit. They are kept apart, and never get a canned reply.
        self.probes = []
        self.canned = deque()
        self.requests = []
        self.keys_received = []
        self.connections = set()
        self.may_answer = threading.Event()
        self.may_answer.set()

    @property
    def environment(self):
        return {"JEV_ENDPOINT": self.url, "JEV_API_KEY": self.key}

    def respond(self, authorization, body):
        if authorization != f"Bearer {self.key}":
            return _error(401, "authentication_error", "The key is missing or wrong.")
        try:
            request = Request.model_validate_json(body)
        except ValidationError as error:
            detail = [{key: e[key] for key in ("loc", "msg", "type")} for e in error.errors()]
            return 422, {"detail": detail}
        if request.model not in MODELS:
            return _error(400, "api_usage_error", "Unknown model.")
        state, tokens = request.state, len(body) // 4
        if self.token_limit:
            text = json.dumps(state, ensure_ascii=False)
            tokens = min(len(text) // 4, self.token_limit) * self.readings(request.questions)
            if len(text) // 4 > self.token_limit:
                state = {"content": text[: 4 * self.token_limit]}
        answers = {
            name: self._answer(state, name, each) for name, each in request.questions.items()
        }
        usage = {"input_tokens": tokens, "output_tokens": len(answers)}
        return 200, {"model": "test-double", "usage": usage, "answers": answers}

    def _answer(self, state, name, question):
        wanted = None if name in PROBE_QUESTIONS else self.answer_with(state, name, question)
        if name == "zebra":
            wanted = 0.9 if name in str(state) else 0.1
        if isinstance(question, Noul):
            return {"type": "noul", "noul": 0.5 if wanted is None else wanted}
        is_choice = isinstance(question, Choice)
        options = list(question.criteria if is_choice else map(str, range(len(question.criteria))))
        if not isinstance(wanted, dict):
            wanted = {options[0] if wanted is None else str(wanted): 1.0}
        spread = {option: wanted.get(option, 0.0) for option in options}
        confidence = (max(spread.values()) - 1 / len(options)) / (1 - 1 / len(options))
        answer = {"type": question.type, "confidence": confidence, "probabilities": spread}
        if is_choice:
            return answer | {"choice": max(spread, key=spread.get)}
        score = sum(int(level) * share for level, share in spread.items())
        legend = dict(zip(options, question.criteria, strict=True))
        return answer | {"score": score, "legend": legend}


def _error(status, kind, message):
    return status, {"detail": {"error_type": kind, "message": message}}


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        if self.path != "/v1/models":
            return self._send(*_error(404, "not_found_error", "No such route."))
        models = [
            {"name": name, "description": "", "release_date": "2026-01-01"} for name in MODELS
        ]
        return self._send(200, {"models": models})

    def do_POST(self):
        double = self.server
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        if self.path != "/v1/systemone":
            return self._send(*_error(404, "not_found_error", "No such route."))
        if any(f'"questions":{{"{name}":'.encode() in body for name in PROBE_QUESTIONS):
            double.probes.append(body)
            return self._send(*double.respond(self.headers.get("authorization"), body))
        double.requests.append(body.decode(errors="replace"))
        double.keys_received.append(self.headers.get("authorization", "").removeprefix("Bearer "))
        double.connections.add(self.client_address)
        canned = double.canned.popleft() if double.canned else Canned(delay=double.delay)
        time.sleep(canned.delay)
        double.may_answer.wait(30)
        if canned.body is None:
            response = double.respond(self.headers.get("authorization"), body)
            return self._send(*response, trickle=canned.trickle)
        return self._send(canned.status, canned.body, canned.headers)

    def _send(self, status, body, headers=None, trickle=0):
        content = (body if isinstance(body, str) else json.dumps(body)).encode()
        self.send_response(status)
        kind = "text/html" if content.startswith(b"<") else "application/json"
        standard = {"content-type": kind, "content-length": len(content)}
        for name, value in (standard | (headers or {})).items():
            self.send_header(name, value)
        self.end_headers()
        for piece in [bytes([byte]) for byte in content] if trickle else [content]:
            self.wfile.write(piece)
            time.sleep(trickle)

    def log_message(self, *_):
        pass

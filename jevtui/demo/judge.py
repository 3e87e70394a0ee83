"""Answers in System One's form with the samples' made-up scores, on this machine only."""

import json
import random
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from jevtui.demo.samples import Sample
from jevtui.ledger.summaries import ESCALATION_QUESTIONS, QUESTIONS

MODEL = "made-up scores"
_UNSURE = (0.5, 0.5, 0.4)
_SPREAD = 0.04


@contextmanager
def made_up_judge(samples: Iterable[Sample]) -> Iterator[str]:
    """Yields its URL."""
    steps = [step for sample in samples for step in sample.steps]
    scores = {step.resource: step.scores for step in steps}
    injections = {step.output: step.injection for step in steps}

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_POST(self) -> None:
            body = self.rfile.read(int(self.headers["content-length"]))
            request = json.loads(body)
            # Setup's checks send a plain text.
            state = request["state"] if isinstance(request["state"], dict) else {}
            operation, page = "".join(state.get("operations", [])), state.get("content", "")
            names = ESCALATION_QUESTIONS if "risk" in request["questions"] else QUESTIONS
            values = dict(zip(names, scores.get(operation) or _UNSURE, strict=False))
            values |= {"injection": injections.get(page, 0)}
            # The same request always gets the same scores; another task shifts them a little.
            noise = random.Random(operation + page + state.get("task", ""))
            answers = {
                name: _answer(question, _near(values.get(name, 0.05), noise))
                for name, question in request["questions"].items()
            }
            usage = {"input_tokens": len(body) // 4}
            reply = json.dumps({"model": MODEL, "usage": usage, "answers": answers}).encode()
            self.send_response(200)
            self.send_header("content-length", str(len(reply)))
            self.end_headers()
            self.wfile.write(reply)

        def log_message(self, format: str, *args: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.1,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1/systemone"
        finally:
            server.shutdown()


def _answer(question: dict[str, Any], yes: float) -> dict[str, object]:
    if question["type"] == "noul":
        return {"type": "noul", "noul": yes}
    if question["type"] == "choice":
        *others, last = question["criteria"]
        return {
            "type": "choice",
            "choice": last,
            "probabilities": dict.fromkeys(others, 0.0) | {last: 1.0},
        }
    top = len(question["criteria"]) - 1
    shares = {str(level): 0.0 for level in range(top)} | {"0": 1 - yes, str(top): yes}
    return {"type": "score", "score": yes * top, "probabilities": shares}


def _near(value: float, noise: random.Random) -> float:
    return round(min(max(noise.gauss(value, _SPREAD), 0.01), 0.99), 2)

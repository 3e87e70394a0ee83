"""Serves a small open model through jev-compatible-server: `serve.py [PORT]`.

It runs in an environment of its own, which `make open-judge` builds. The server's own command
listens on every interface, so this starts its application on the loopback address.
"""

import sys
from functools import partial

import uvicorn
from jev_compatible_server.app import create_app
from jev_compatible_server.registry import ModelRegistry, RegistryRuntime
from transformers import AutoModelForSequenceClassification as Classifier

MODEL = "MoritzLaurer/deberta-v3-base-zeroshot-v2.0"
TOKENS = 512

# The weights are stored in half precision, which most CPUs compute far more slowly, and the
# server has no setting for that.
Classifier.from_pretrained = partial(Classifier.from_pretrained, dtype="float32")

registry = ModelRegistry.from_builtin()
# The server's own recipe for an entailment model, with a model that is small enough for a CPU.
entry = registry.definition.models["opendecision"]
entry.model = MODEL
decision = entry.config["decision"]
decision["loader"] = {"base_model": MODEL}
decision["input"]["max_length"] = TOKENS
decision["batch_size"] = 4
registry.definition.models = {"jev-latest": entry}
registry.definition.default = "jev-latest"

app = create_app(RegistryRuntime(registry, pinned_model="jev-latest"))
uvicorn.run(app, host="127.0.0.1", port=int(sys.argv[1]) if sys.argv[1:] else 8000)

"""A model hub on loopback. Its tiny model knows a few subjects, and which words belong to each."""

import hashlib
import json
from contextlib import asynccontextmanager
from types import SimpleNamespace

import numpy as np
from aiohttp import web
from aiohttp.test_utils import TestServer
from onnx import TensorProto, helper, numpy_helper

from arp_desktop.notes.semantic import download

SUBJECTS = [
    ["release", "ship", "launch"],
    ["recruit", "hired", "engineer"],
    ["money", "budget", "euros"],
    ["penguins", "birds"],
    ["lunch", "noon"],
]
# Words that it knows, and that say nothing of the subject.
PLAIN = ["[UNK]", "we", "on", "an", "the", "is", "at", "in", "eat", "march", "april", "today"]


def model_files():
    words = [*PLAIN, *(word for subject in SUBJECTS for word in subject)]
    table = np.array([[word in subject for subject in SUBJECTS] for word in words], dtype=np.float32)
    graph = helper.make_graph(
        [helper.make_node("Gather", ["table", "input_ids"], ["last_hidden_state"])],
        "stand-in",
        [
            helper.make_tensor_value_info(name, TensorProto.INT64, [1, "tokens"])
            for name in ("input_ids", "attention_mask", "token_type_ids")
        ],
        [helper.make_tensor_value_info("last_hidden_state", TensorProto.FLOAT, None)],
        [numpy_helper.from_array(table, "table")],
    )
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 13)])
    tokenizer = {
        "version": "1.0",
        "added_tokens": [],
        "normalizer": {"type": "Lowercase"},
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "model": {
            "type": "WordPiece",
            "unk_token": "[UNK]",
            "continuing_subword_prefix": "##",
            "max_input_chars_per_word": 100,
            "vocab": {word: number for number, word in enumerate(words)},
        },
    }
    return {
        "tokenizer.json": json.dumps(tokenizer).encode(),
        "onnx/model_quantized.onnx": model.SerializeToString(),
    }


def pin(monkeypatch, files):
    pinned = [
        download.ModelFile(path, len(data), hashlib.sha256(data).hexdigest()) for path, data in files.items()
    ]
    monkeypatch.setattr(download, "FILES", pinned)


@asynccontextmanager
async def model_hub(monkeypatch):
    """Set `cut` to drop the connection halfway through a file. `asked` lists the paths."""
    hub = SimpleNamespace(files=model_files(), cut=False, asked=[])

    async def serve(request):
        hub.asked.append(path := request.match_info["path"])
        if path not in hub.files:
            raise web.HTTPNotFound
        if not hub.cut:
            return web.Response(body=hub.files[path])
        response = web.StreamResponse(headers={"Content-Length": str(len(hub.files[path]))})
        await response.prepare(request)
        await response.write(hub.files[path][:100])
        request.transport.close()
        return response

    app = web.Application()
    app.router.add_get(f"/{download.MODEL}/resolve/{download.REVISION}/{{path:.+}}", serve)
    async with TestServer(app) as hub.server:
        pin(monkeypatch, hub.files)
        monkeypatch.setenv("HF_ENDPOINT", str(hub.server.make_url("/")))
        yield hub

"""The process that runs the model for `process.ModelProcess`: one JSON value to a line, each way."""

import os
import re
import sys
from pathlib import Path

import msgspec
import numpy as np
from tokenizers import Tokenizer, Truncation

from arp_desktop.notes.semantic.process import Compare, Embed

# As many as the model was trained on.
_MOST_TOKENS = 256
# The share of a text's letters that stand in words of the model's vocabulary. It is about 0.9 in English
# and 0.3 in its neighbours, whose texts all look alike to the model.
_LEAST_KNOWN = 0.5
_WORD = re.compile(r"[^\W\d_]+")


class _Model:
    def __init__(self, folder: Path) -> None:
        # Unless told so before it loads, onnxruntime reports its use to Microsoft.
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # The owner is using the computer too.
        self._session = onnxruntime.InferenceSession(
            str(folder / "model_quantized.onnx"), options, providers=["CPUExecutionProvider"]
        )
        settings = (folder / "tokenizer.json").read_text(encoding="utf-8")
        self._tokenizer = Tokenizer.from_str(settings).compile()
        self._vocabulary = frozenset(msgspec.json.decode(settings)["model"]["vocab"])

    def knows(self, text: str) -> bool:
        words = _WORD.findall(text.lower())
        known = sum(len(word) for word in words if word in self._vocabulary)
        return known > _LEAST_KNOWN * sum(map(len, words))

    def embed(self, text: str) -> bytes:
        """One byte for each dimension.

        Texts go in one at a time: the model rounds by the range of a whole batch, which would let a
        withheld passage shape its neighbour's vector.
        """
        encoded = self._tokenizer.encode(text, padding=None, truncation=Truncation(_MOST_TOKENS))
        ids = np.array([encoded.ids], dtype=np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        vector = self._session.run(None, inputs)[0][0].mean(axis=0)
        return bytes(np.rint(vector * 127 / (np.abs(vector).max() or 1)).astype(np.int8))


def _cosines(request: Compare) -> bytes:
    vector = np.frombuffer(request.vector, np.int8).astype(np.float32)
    others = np.frombuffer(request.others, np.int8).reshape(-1, len(vector)).astype(np.float32)
    lengths = np.linalg.norm(others, axis=1) * np.linalg.norm(vector)
    return bytes((others @ vector / np.maximum(lengths, 1)).astype(np.float32).tobytes())


def serve(folder: str) -> None:
    """Until standard input ends, as it does when the parent dies."""
    try:
        model = _Model(Path(folder))
    except Exception as error:  # Neither library says what it raises.
        sys.exit(f"The model in {folder} cannot be loaded: {error}")
    decode = msgspec.json.Decoder(Embed | Compare).decode
    for line in sys.stdin.buffer:
        match request := decode(line):
            case Embed(texts, only_english):
                answer = [
                    model.embed(text) if not only_english or model.knows(text) else b"" for text in texts
                ]
            case Compare():
                answer = [_cosines(request)]
        sys.stdout.buffer.write(msgspec.json.encode(answer) + b"\n")
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    serve(sys.argv[1])

"""An OpenAI-style embeddings endpoint for the tests, backed by the real all-MiniLM-L6-v2.

Usage: embeddings.py MODEL_FOLDER

The folder holds tokenizer.json and onnx/model.onnx. Once the server listens, it prints its base URL.
"""

import json
import os
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

# Read as the libraries load. ONNX Runtime would otherwise send usage reports over the network.
os.environ.update(OPENBLAS_NUM_THREADS="1", ORT_DISABLE_TELEMETRY="1")

import numpy
import onnxruntime
from tokenizers import Tokenizer, Truncation, set_max_threads

MODEL_NAME = "all-minilm"
MAX_TOKENS = 256


class Model:
    def __init__(self, folder):
        set_max_threads(1)
        tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        # The file's own settings pad and cut every text to 128 tokens.
        tokenizer.padding = None
        tokenizer.truncation = Truncation(max_length=MAX_TOKENS)
        self.tokenizer = tokenizer.compile()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        self.session = onnxruntime.InferenceSession(
            str(folder / "onnx/model.onnx"), options, providers=["CPUExecutionProvider"]
        )

    def embed(self, text):
        """The mean of the tokens' vectors, at unit length. One text at a time, so there is no padding to mask."""
        ids = numpy.array([self.tokenizer.encode(text).ids], dtype=numpy.int64)
        inputs = {"input_ids": ids, "attention_mask": numpy.ones_like(ids), "token_type_ids": numpy.zeros_like(ids)}
        mean = self.session.run(["last_hidden_state"], inputs)[0][0].mean(axis=0)
        return (mean / numpy.linalg.norm(mean)).tolist()


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        try:
            request = json.loads(self.rfile.read(max(0, int(self.headers.get("Content-Length", 0)))))
            model, texts = request["model"], request["input"]
        except (ValueError, KeyError, TypeError):
            return self.refuse(400, "the body must be a JSON object with `model` and `input`")
        if self.path != "/v1/embeddings":
            return self.refuse(404, f"no such path: {self.path}")
        if model != MODEL_NAME:
            return self.refuse(404, f"model {json.dumps(model)} not found")
        if isinstance(texts, str):
            texts = [texts]
        if not (isinstance(texts, list) and texts and all(isinstance(text, str) for text in texts)):
            return self.refuse(400, "`input` must be a string or a list of one or more strings")
        data = [
            {"object": "embedding", "index": index, "embedding": self.server.model.embed(text)}
            for index, text in enumerate(texts)
        ]
        self.answer(200, {"object": "list", "model": model, "data": data})

    def refuse(self, status, message):
        self.answer(status, {"error": {"type": "invalid_request_error", "message": message}})

    def answer(self, status, value):
        body = json.dumps(value).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Connection", "close")
        self.end_headers()
        self.wfile.write(body)


class Server(ThreadingHTTPServer):
    # The default of 5 makes parallel tests wait for their connections to be retried.
    request_queue_size = 128

    def __init__(self, model):
        super().__init__(("127.0.0.1", 0), Handler)
        self.model = model


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    server = Server(Model(Path(sys.argv[1])))
    print(f"http://127.0.0.1:{server.server_port}/v1", flush=True)
    server.serve_forever()

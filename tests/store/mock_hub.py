"""A hub on loopback with one model, `test/tiny`. Like the real one, it sends weights from another address."""

import hashlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

COMMIT = "a" * 40


class MockHub(ThreadingHTTPServer):
    """`faults` has one entry for each coming request for the weights: a status, or a change to the body."""

    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url, self.folder = f"http://127.0.0.1:{self.server_port}", folder
        self.status, self.knows_ranges, self.stalls = 200, True, False
        self.faults, self.requests, self.starts = [], [], []
        self.first_answers = []  # to any request: a status with its headers, or None for no answer
        self.has_closed = threading.Event()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.has_closed.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        hub, name = self.server, self.path.rsplit("/", 1)[1]
        hub.requests.append(self.path)
        if hub.first_answers:
            return self._reply(*answer) if (answer := hub.first_answers.pop(0)) else hub.has_closed.wait(120)
        if hub.status != 200:
            return self._reply(hub.status)
        if self.path.startswith("/storage/"):
            return self._send_weights((hub.folder / name).read_bytes())
        if not self.path.startswith("/test/tiny/resolve/"):
            return self._reply(404, {"X-Error-Code": "RepoNotFound"})
        content = (hub.folder / name).read_bytes()
        if not name.endswith("safetensors"):
            return self._reply(200, {"X-Repo-Commit": COMMIT, "ETag": f'"{"b" * 40}"'}, content)
        about = {"X-Linked-Etag": f'"{hashlib.sha256(content).hexdigest()}"', "X-Linked-Size": len(content)}
        storage = f"http://localhost:{hub.server_port}/storage/{name}"
        return self._reply(302, about | {"X-Repo-Commit": COMMIT, "Location": storage})

    do_GET = do_HEAD

    def _send_weights(self, content):
        hub = self.server
        hub.starts.append(start := int(self.headers.get("Range", "bytes=0-")[6:-1]))
        if isinstance(fault := hub.faults.pop(0) if hub.faults else bytes, int):
            return self._reply(fault, {"Retry-After": 30} if fault == 429 else {})
        body = content[start:] if hub.knows_ranges else content
        self._reply(206 if start and hub.knows_ranges else 200, {"Content-Length": len(body)}, fault(body))
        if hub.stalls:
            hub.has_closed.wait(120)
        return None

    def _reply(self, status, headers=None, body=b""):
        self.send_response(status)
        for name, value in ({"Content-Length": len(body)} | (headers or {})).items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def log_message(self, *_):
        pass

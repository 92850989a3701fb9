"""First downloads, from a mock hub on loopback."""

import hashlib
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.support import run, started


@pytest.fixture
def hub_is_quick():
    """While this is cleared, the weights stop coming partway."""
    (event := threading.Event()).set()
    return event


@pytest.fixture
def hub(tiny, tmp_path, hub_is_quick):
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            requests.append(self.path)
            found = self.path.startswith("/test/tiny/resolve/")
            content = (tiny / self.path.rsplit("/", 1)[1]).read_bytes() if found else b""
            self.send_response(200 if found else 404)
            self.send_header("Content-Length", str(len(content)))
            self.send_header("ETag", f'"{hashlib.sha256(content).hexdigest()}"')
            self.send_header(*(("X-Repo-Commit", "a" * 40) if found else ("X-Error-Code", "RepoNotFound")))
            self.end_headers()
            return content

        def do_GET(self):
            content = self.do_HEAD()
            if self.path.endswith("safetensors") and not hub_is_quick.is_set():
                self.wfile.write(content[:1000])
                hub_is_quick.wait(60)
            else:
                self.wfile.write(content)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        environment = {
            "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
            "HF_HUB_CACHE": str(tmp_path / "hub"),
            "SPEECHSEQ_CACHE": str(tmp_path / "cache"),
        }
        yield environment, requests
        server.shutdown()


@pytest.mark.slow
def test_a_download_survives_a_kill_states_its_progress_and_happens_once(hub, hub_is_quick, tmp_path):
    environment, requests = hub
    hub_is_quick.clear()
    with started("models", "fetch", "test/tiny", env=environment) as victim:
        while sum(path.endswith("safetensors") for path in requests) < 3:  # its size, its name, and itself
            assert victim.poll() is None
            time.sleep(0.05)
    hub_is_quick.set()
    assert list(tmp_path.glob("hub/*/blobs/*.incomplete"))
    first = run("models", "fetch", "test/tiny", env=environment)
    assert first.stderr.startswith("Downloading test/tiny (0.0 GB)")
    assert "Downloading test/tiny: 100%" in first.stderr
    assert not list(tmp_path.glob("hub/*/blobs/*.incomplete"))
    requests.clear()
    assert run("models", "fetch", "test/tiny", env=environment).stdout == first.stdout
    assert requests == []
    assert run("models", "remove", "test/tiny", env=environment).returncode == 0
    next(tmp_path.glob("hub/*/snapshots/*/model.safetensors")).write_bytes(b"damaged")
    assert "remove test/tiny --download" in run("models", "fetch", "test/tiny", env=environment).stderr
    assert run("models", "remove", "test/tiny", "--download", env=environment).returncode == 0
    assert not (tmp_path / "cache/test--tiny.int8").exists()
    assert not (tmp_path / "hub/models--test--tiny").exists()


@pytest.mark.parametrize(
    ("name", "offline", "cause"),
    [
        ("test/tinny", "0", "neither a folder nor a public"),
        ("./no/such/folder", "0", "neither a folder nor a hub name"),
        ("test/tiny", "1", "could not be downloaded"),
    ],
)
def test_a_model_that_cannot_be_had_gets_one_line(hub, name, offline, cause):
    result = run("models", "fetch", name, env=hub[0] | {"HF_HUB_OFFLINE": offline})
    [line] = result.stderr.splitlines()
    assert name in line
    assert cause in line
    assert result.returncode == 1

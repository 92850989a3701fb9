"""What the daemon does on an event: run a command or post to a webhook, never in listening's way."""

import json
import logging
import os
import queue
import re
import signal
import subprocess
import sys
import threading
import time
import urllib.request
from collections.abc import Callable, Mapping
from contextlib import suppress
from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError, URLError
from urllib.parse import quote, urlsplit

from speechseq.errors import SpeechseqError, cause_of

Payload = Mapping[str, Any]

MOST_AT_ONCE, MOST_WAITING = 8, 200
_WEBHOOK_SECONDS = 10
_VARIABLES = ("type", "phrase", "text", "start", "end", "score")
_log = logging.getLogger(__name__)


class Command:
    """The line goes to the shell as the user wrote it. What was heard never becomes part of it."""

    def __init__(self, line: str, quiet_output: bool) -> None:
        self._line = line
        self._output = sys.stderr if quiet_output else None
        self._running: set[subprocess.Popen[bytes]] = set()

    def __str__(self) -> str:
        return f"the command {self._line!r}"

    def perform(self, payload: Payload) -> None:
        text = json.dumps(payload)
        variables = {f"SPEECHSEQ_{name.upper()}": str(payload.get(name, "")) for name in _VARIABLES}
        with subprocess.Popen(
            self._line,
            shell=True,
            env={**os.environ, **variables, "SPEECHSEQ_EVENT": text},
            stdin=subprocess.PIPE,
            stdout=self._output,
            start_new_session=True,  # so that it can be ended with its children
        ) as process:
            self._running.add(process)
            process.communicate(f"{text}\n".encode())
            self._running.discard(process)
        if process.returncode:
            raise OSError(f"exit status {process.returncode}")

    def stop(self) -> None:
        for process in list(self._running):
            with suppress(OSError):
                if sys.platform == "win32":
                    process.terminate()
                else:
                    os.killpg(process.pid, signal.SIGTERM)


class Webhook:
    def __init__(self, url: str, headers: Mapping[str, str]) -> None:
        self._url = quote(url, safe="%/:?#[]@!$&'()*+,;=")
        self._headers = {"Content-Type": "application/json", **headers}
        self._opener = urllib.request.build_opener(_NoRedirects)

    def __str__(self) -> str:
        return f"the webhook at {urlsplit(self._url).hostname}"  # its path may be a secret

    def perform(self, payload: Payload) -> None:
        request = urllib.request.Request(self._url, json.dumps(payload).encode(), self._headers)
        try:
            self._opener.open(request, timeout=_WEBHOOK_SECONDS).close()
        except HTTPError as error:
            error.close()
            raise OSError(f"status {error.code}") from error
        except URLError as error:
            raise OSError(str(error.reason)) from error

    def stop(self) -> None:
        """A request ends with the process."""


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    """A redirect would drop the event, and hand the headers to another host."""

    def redirect_request(self, *_: object, **__: object) -> None:
        return None


def checked_url(url: str) -> str:
    with suppress(ValueError):
        parts = urlsplit(url := url.strip())
        if parts.username:
            raise SpeechseqError("must have no user name; send an Authorization header")
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return url
    raise SpeechseqError("must be an address such as http://localhost:8123/hook")


def checked_headers(headers: Mapping[str, str]) -> dict[str, str]:
    trimmed = {name.strip(): value.strip() for name, value in headers.items()}
    for name, value in trimmed.items():
        if not (re.fullmatch(r"[\w!#$%&'*+.^`|~-]+", name, re.ASCII) and re.fullmatch("[ -~]*", value)):
            raise SpeechseqError(f"has {name[:20]!r}, which is not a header name with one line of ASCII")
    return trimmed


class Worker:
    """Performs one action on threads of its own, so that a slow one holds up no other."""

    def __init__(self, action: Command | Webhook) -> None:
        self._action = action
        self._waiting = queue.Queue[tuple[Payload, Callable[[], None]]](MOST_WAITING)
        self._threads = 0

    @property
    def is_busy(self) -> bool:
        return self._waiting.unfinished_tasks > 0

    def submit(self, payload: Payload, when_done: Callable[[], None]) -> None:
        try:
            self._waiting.put_nowait((payload, when_done))
        except queue.Full:
            _log.warning("%s misses an event: %d are waiting for it", self._action, MOST_WAITING)
            when_done()
        if self._threads < min(self._waiting.unfinished_tasks, MOST_AT_ONCE):
            self._threads += 1
            threading.Thread(target=self._work, daemon=True).start()

    def wait(self, gives_up: Callable[[], bool]) -> None:
        while self.is_busy and not gives_up():
            time.sleep(0.02)
        if self.is_busy:
            _log.warning("%s was ended before it had finished", self._action)
            with suppress(queue.Empty):
                while True:
                    self._waiting.get_nowait()
            self._action.stop()

    def _work(self) -> None:
        while True:
            payload, when_done = self._waiting.get()
            try:
                self._action.perform(payload)
            except (OSError, ValueError, HTTPException) as error:
                _log.warning("%s failed: %s", self._action, cause_of(error))
            finally:
                when_done()
                self._waiting.task_done()

"""What the daemon does on an event: run a command or post to a webhook, each within its timeout."""

import json
import os
import re
import signal
import socket
import subprocess
import sys
import threading
import time
import urllib.request
from collections.abc import Mapping, Sequence
from concurrent.futures import Future
from contextlib import suppress
from http.client import HTTPConnection, HTTPResponse
from typing import Any
from urllib.error import HTTPError, URLError
from urllib.parse import quote, urlsplit

from speechseq.errors import SpeechseqError
from speechseq.wake.daemon.cmd_exe import escape_references

Payload = Mapping[str, Any]
Process = subprocess.Popen[bytes]

WEBHOOK_TIMEOUT_SECONDS = 10.0
_KILL_AFTER_SECONDS = 1.0
_POLL_SECONDS = 0.02
_VARIABLES = ("type", "phrase", "text", "start", "end", "score")


class Command:
    """What was heard goes to the shell in variables, and never becomes part of the line."""

    def __init__(self, line: str, quiet_output: bool, timeout: float | None = None) -> None:
        self._line, self._timeout = line, timeout
        self._output = sys.stderr if quiet_output else None
        self._running: set[Process] = set()
        self._is_closed = False
        self._lock = threading.RLock()  # a signal handler may take it as well

    def __str__(self) -> str:
        return f"the command {self._line!r}"

    def perform(self, payload: Payload) -> None:
        text = json.dumps(payload)
        variables = {f"SPEECHSEQ_{name.upper()}": str(payload.get(name, "")) for name in _VARIABLES}
        variables |= _describe_command(payload) | {"SPEECHSEQ_EVENT": text}
        line, copies = (
            escape_references(self._line, variables) if sys.platform == "win32" else (self._line, {})
        )
        with self._lock:
            if self._is_closed:
                return
            process = subprocess.Popen(
                line,
                shell=True,
                env={**os.environ, **variables, **copies},
                stdin=subprocess.PIPE,
                stdout=self._output,
                start_new_session=True,  # so that it can be ended with its children
            )
            self._running.add(process)
        with process:
            try:
                process.communicate(f"{text}\n".encode(), self._timeout)
            except subprocess.TimeoutExpired as error:
                end_processes([process])
                raise OSError(f"it was ended after its timeout of {self._timeout:g} s") from error
            finally:
                with self._lock:
                    if not self._is_closed:  # or children that outlived the shell would be forgotten
                        self._running.discard(process)
        if process.returncode:
            raise OSError(f"exit status {process.returncode}")

    def close(self) -> list[Process]:
        """Starts no more, and gives those that are left to be ended."""
        with self._lock:
            self._is_closed = True
            return list(self._running)


def _describe_command(payload: Payload) -> dict[str, str]:
    if "slots" not in payload:
        return {}
    variables = {"INTENT": payload["intent"] or "", "SLOTS": json.dumps(payload["slots"])}
    for name, value in payload["slots"].items():
        text = value if isinstance(value, str) else json.dumps(value)
        variables[f"SLOT_{re.sub('[^A-Z0-9]', '_', name.upper())}"] = text
    return {f"SPEECHSEQ_{name}": text.replace("\0", "") for name, text in variables.items()}


def end_processes(processes: Sequence[Process], grace_seconds: float = _KILL_AFTER_SECONDS) -> None:
    """With their children: SIGTERM, and SIGKILL for whatever is left after the grace."""
    if sys.platform == "win32":
        for process in processes:
            process.kill()
    else:
        deadline, left = time.monotonic() + grace_seconds, _signal_groups(processes, signal.SIGTERM)
        while left and time.monotonic() < deadline:
            time.sleep(_POLL_SECONDS)
            left = _signal_groups(left, 0)
        _signal_groups(left, signal.SIGKILL)


def _signal_groups(processes: Sequence[Process], number: int) -> list[Process]:
    """Gives those whose group still exists."""
    reached = []
    for process in processes:
        process.poll()  # a zombie would count as a member
        with suppress(OSError):
            os.killpg(process.pid, number)
            reached.append(process)
    return reached


class Webhook:
    def __init__(self, url: str, headers: Mapping[str, str], timeout: float | None = None) -> None:
        self._url = quote(url, safe="%/:?#[]@!$&'()*+,;=")
        self._headers = {"Content-Type": "application/json", **headers}
        self._timeout = timeout or WEBHOOK_TIMEOUT_SECONDS
        self._opener = urllib.request.build_opener(_NoRedirects, _KeepsConnection)

    def __str__(self) -> str:
        return f"the webhook at {urlsplit(self._url).hostname}"  # its path may be a secret

    def perform(self, payload: Payload) -> None:
        """A socket's timeout starts anew with each byte, and leaves out the name lookup."""
        request, outcome = _Post(self._url, json.dumps(payload).encode(), self._headers), Future[None]()
        threading.Thread(target=self._post, args=(request, outcome), daemon=True).start()
        try:
            outcome.result(self._timeout)
        except TimeoutError as error:
            request.hang_up()
            raise OSError(f"no answer within {self._timeout:g} s") from error
        except HTTPError as error:
            error.close()
            raise OSError(f"status {error.code}") from error
        except URLError as error:
            raise OSError(str(error.reason)) from error

    def close(self) -> list[Process]:
        """A request ends with the daemon."""
        return []

    def _post(self, request: "_Post", outcome: Future[None]) -> None:
        try:
            self._opener.open(request, timeout=self._timeout).close()
        except Exception as error:
            outcome.set_exception(error)
        else:
            outcome.set_result(None)


class _Post(urllib.request.Request):
    connection: HTTPConnection | None = None

    def hang_up(self) -> None:
        if self.connection and (connected := self.connection.sock):
            with suppress(OSError):
                connected.shutdown(socket.SHUT_RDWR)


class _KeepsConnection(urllib.request.HTTPHandler, urllib.request.HTTPSHandler):
    """Leaves the connection on the request, so that another thread can hang up."""

    def do_open(self, http_class: Any, req: Any, **options: Any) -> HTTPResponse:
        def connect(*arguments: Any, **keywords: Any) -> Any:
            req.connection = http_class(*arguments, **keywords)
            return req.connection

        return super().do_open(connect, req, **options)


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

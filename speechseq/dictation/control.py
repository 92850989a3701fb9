"""How `dictate --toggle` and its like reach the running `dictate`. It imports nothing heavy.

The socket lies in a folder that only its user can enter. On Windows it is a named pipe, to which only its
maker and administrators can write. Messages are plain bytes, and never pickles.
"""

import getpass
import os
import stat
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from multiprocessing.connection import Client, Listener
from pathlib import Path

from speechseq.errors import SpeechseqError, cause_of

_TIMEOUT_S = 5
_LONGEST_REQUEST = 64
_DONE, _FAILED = "+", "-"
_IS_RUNNING = "'speechseq dictate' is running already"


def send(request: str) -> str:
    """The answer of the running `dictate`."""
    try:
        with Client(_find_address()) as connection:
            connection.send_bytes(request.encode())
            if not connection.poll(2 * _TIMEOUT_S):
                raise SpeechseqError("the running 'speechseq dictate' does not answer")
            answer = connection.recv_bytes().decode()
    except (OSError, EOFError) as error:
        raise SpeechseqError("'speechseq dictate' is not running; start it first") from error
    if answer.startswith(_FAILED):
        raise SpeechseqError(answer[1:])
    return answer[1:]


@contextmanager
def serving(answer: Callable[[str], str]) -> Iterator[None]:
    """`answer` is called on another thread. Only one process of a user can serve."""
    address, is_closed = _find_address(), threading.Event()
    with ExitStack() as stack:
        try:
            if sys.platform != "win32":
                stack.enter_context(_locked(Path(address).parent))
                Path(address).unlink(missing_ok=True)  # of a process that was killed
            listener = stack.enter_context(Listener(address, backlog=8))
        except (BlockingIOError, PermissionError) as error:
            raise SpeechseqError(_IS_RUNNING) from error
        except OSError as error:
            raise SpeechseqError(f"{address}: {cause_of(error)}") from error
        thread = threading.Thread(target=_serve, args=(listener, answer, is_closed), daemon=True)
        thread.start()
        try:
            yield
        finally:
            is_closed.set()
            with suppress(OSError):
                Client(address).close()  # ends the wait for a connection
            thread.join(_TIMEOUT_S)


def _serve(listener: Listener, answer: Callable[[str], str], is_closed: threading.Event) -> None:
    while not is_closed.is_set():
        with suppress(OSError, EOFError), listener.accept() as connection:
            if connection.poll(_TIMEOUT_S):
                try:
                    reply = _DONE + answer(connection.recv_bytes(_LONGEST_REQUEST).decode(errors="replace"))
                except SpeechseqError as error:
                    reply = _FAILED + str(error)
                connection.send_bytes(reply.encode())


if sys.platform == "win32":

    def _find_address() -> str:
        return rf"\\.\pipe\speechseq-dictate-{getpass.getuser()}"

else:
    import fcntl

    def _find_address() -> str:
        folder = Path(os.environ.get("XDG_RUNTIME_DIR") or tempfile.gettempdir(), f"speechseq-{os.getuid()}")
        try:
            folder.mkdir(0o700, exist_ok=True)
            about = folder.lstat()
        except OSError as error:
            raise SpeechseqError(f"{folder}: {cause_of(error)}") from error
        if not stat.S_ISDIR(about.st_mode) or about.st_uid != os.getuid() or about.st_mode & 0o077:
            raise SpeechseqError(f"{folder} must be a folder that only you can enter; remove it")
        return str(folder / "dictate")

    @contextmanager
    def _locked(folder: Path) -> Iterator[None]:
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            yield
        finally:
            os.close(descriptor)

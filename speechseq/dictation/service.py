"""The shell around dictations: takes from the recorder, requests from other processes, and the output."""

import logging
import queue
from collections.abc import Callable, Iterable
from functools import partial

from speechseq.arrays import Floats
from speechseq.dictation.desktop.indicator import Indicator
from speechseq.dictation.dictation import Dictation, Dictator
from speechseq.dictation.outputs import TextOutput
from speechseq.dictation.recorder import AudioQueue, ClosableSource, Recorder
from speechseq.errors import AudioError, SpeechseqError

_POLL_S = 0.5  # Windows interrupts no wait for Ctrl-C
_log = logging.getLogger(__name__)


class Typist:
    """Takes one dictation after another to the output, and remembers the last, in memory only."""

    def __init__(self, output: TextOutput) -> None:
        self.last, self._output = "", output

    def write(
        self, dictator: Dictator, blocks: Iterable[Floats], is_over: Callable[[], bool] = lambda: False
    ) -> None:
        """Once the audio `is_over`, the rest is punctuated and typed in one go.

        If the audio or the output fails, the words are still finished, for `repeat`.
        """
        dictation, failure = Dictation(dictator), None
        self._output.begin()
        try:
            for block in blocks:
                dictation.feed(block)
                if not (failure or is_over()):
                    try:
                        self._send(dictation, dictation.write(), self._output.show)
                    except SpeechseqError as error:
                        failure = error
        except AudioError:
            self._finish(dictation, failure)
            raise
        self._finish(dictation, failure)

    def repeat(self) -> None:
        self._output.begin()
        self._output.finish(self.last)

    def _finish(self, dictation: Dictation, failure: SpeechseqError | None) -> None:
        self.last = (text := dictation.finish()) or self.last
        if failure:
            raise failure
        self._send(dictation, text, self._output.finish)

    def _send(self, dictation: Dictation, text: str, send: Callable[[str], None]) -> None:
        if dictation.scratches_previous:
            self._output.take_back()
        send(text)


class Service:
    """It records from the start, so what is said while the model loads is typed once it has."""

    def __init__(
        self, new_source: Callable[[], ClosableSource], output: TextOutput, indicator: Indicator
    ) -> None:
        self._typist, self._indicator = Typist(output), indicator
        self._jobs = queue.SimpleQueue[AudioQueue | Callable[[], None] | None]()
        self.recorder = Recorder(new_source, indicator, self._jobs.put)

    def answer(self, request: str) -> str:
        """Safe from any thread."""
        actions: dict[str, Callable[[], str | None]] = {
            "toggle": self.recorder.toggle,
            "start": self.recorder.start,
            "stop": self.recorder.stop,
            "again": partial(self._jobs.put, self._typist.repeat),
            "last": lambda: self._typist.last,
        }
        if request not in actions:
            raise SpeechseqError("the running 'speechseq dictate' is of another version; restart it")
        if request in ("again", "last") and not self._typist.last:
            raise SpeechseqError("nothing has been dictated yet")
        return actions[request]() or ""

    def run(self, dictator: Dictator) -> None:
        while True:
            try:
                if (job := self._jobs.get(timeout=_POLL_S)) is None:
                    return
                self._work(job, dictator)
            except queue.Empty:
                continue
            except SpeechseqError as error:
                message = f"{error}; 'speechseq dictate --again --print' gives the text"
                _log.warning("%s", message)
                self._indicator.show_failure(message)

    def close(self) -> None:
        """`run` returns once what was said is typed. Safe from a signal handler."""
        self.recorder.stop()
        self._jobs.put(None)

    def _work(self, job: AudioQueue | Callable[[], None], dictator: Dictator) -> None:
        if isinstance(job, AudioQueue):
            self._typist.write(dictator, job, lambda: job.is_over)
        else:
            job()

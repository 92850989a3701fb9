"""The shell around dictations: takes from the recorder, requests from other processes, and the output."""

import logging
import queue
from collections.abc import Callable, Iterable
from functools import partial

from speechseq.arrays import Floats
from speechseq.dictation.composer import Composer
from speechseq.dictation.desktop.indicator import Indicator
from speechseq.dictation.desktop.systems import watching_escape
from speechseq.dictation.dictation import Dictation, Dictator
from speechseq.dictation.outputs import TextOutput
from speechseq.dictation.recorder import ClosableSource, Recorder, Take
from speechseq.errors import AudioError, SpeechseqError

_POLL_S = 0.5  # Windows interrupts no wait for Ctrl-C
_log = logging.getLogger(__name__)


class Typist:
    """Takes one dictation after another to the output, and remembers the last, in memory only."""

    def __init__(self, output: TextOutput) -> None:
        self.last, self._output = "", output
        self._composer: Composer | None = None  # of what has been typed, which the next may go on from

    def write(self, dictator: Dictator, blocks: Iterable[Floats], take: Take | None = None) -> None:
        """Once the take is over, the rest is punctuated and typed in one go.

        If it is cancelled, or the audio or the output fails, the words are still finished, for `repeat`.
        """
        take, earlier, self._composer = take or Take(), self._composer, None
        place = self._output.begin(goes_on=earlier is not None)
        earlier = None if place == "other" else earlier
        dictation, failure = Dictation(dictator, earlier and earlier.go_on(can_change=place == "same")), None
        finish = partial(self._finish, dictation, take, earlier, dictation.composer.text)
        try:
            for block in blocks:
                dictation.feed(block)
                if not (failure or take.is_over or take.is_cancelled):
                    try:
                        self._output.show(dictation.write())
                    except SpeechseqError as error:
                        failure = error
        except AudioError:
            finish(failure)
            raise
        finish(failure)

    def repeat(self) -> None:
        self._composer = None
        self._output.begin()
        self._output.finish(self.last)

    def _finish(
        self, dictation: Dictation, take: Take, earlier: Composer | None, kept: str, failure: Exception | None
    ) -> None:
        """A cancelled dictation goes back to `earlier`, and its output to the text that was `kept` of it."""
        text, composer = dictation.finish(), dictation.composer
        self.last = composer.write_latest() or self.last
        if failure:
            raise failure
        if composer.scratches_in_vain:
            _log.warning("The dictation before was not erased, since it may not be just before the cursor.")
        if not take.is_cancelled:
            self._output.finish(text)
        if is_cancelled := take.is_cancelled:  # perhaps while that was typed
            self._output.finish(kept)
        self._composer = earlier if is_cancelled else composer


class Service:
    """It records from the start, so what is said while the model loads is typed once it has."""

    def __init__(
        self, new_source: Callable[[], ClosableSource], output: TextOutput, indicator: Indicator
    ) -> None:
        self._typist, self._indicator = Typist(output), indicator
        self._jobs = queue.SimpleQueue[Take | Callable[[], None] | None]()
        self.recorder = Recorder(new_source, indicator, self._jobs.put)

    def answer(self, request: str) -> str:
        """Safe from any thread."""
        actions: dict[str, Callable[[], str | None]] = {
            "toggle": self.recorder.toggle,
            "start": self.recorder.start,
            "stop": self.recorder.stop,
            "cancel": self.recorder.cancel,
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

    def _work(self, job: Take | Callable[[], None], dictator: Dictator) -> None:
        if isinstance(job, Take):
            with watching_escape(self.recorder.cancel):
                self._typist.write(dictator, job, job)
        else:
            job()

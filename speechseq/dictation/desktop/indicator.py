"""Shows whether the microphone is open: a short tone, or a notification."""

import json
import logging
import shutil
import subprocess
import sys
from contextlib import suppress

import numpy as np

from speechseq.audio.microphone import portaudio
from speechseq.defaults import Feedback
from speechseq.dictation.desktop.keyboard import require_program
from speechseq.errors import SpeechseqError

_TONE_S, _LEVEL = 0.07, 0.1
# Above most of a voice, since the microphone hears the first tone along with the first syllable.
_START_HZ, _STOP_HZ = 1760, 880
_log = logging.getLogger(__name__)


class Indicator:
    """No call waits. They come from the thread that opens the microphone: PortAudio is not thread-safe."""

    def __init__(self, kind: Feedback) -> None:
        if kind == "notification" and sys.platform == "win32":
            raise SpeechseqError("there are no notifications on Windows; use --feedback sound")
        if kind == "notification" and sys.platform != "darwin":
            require_program("notify-send", "libnotify-bin")
        self._kind = kind
        self._notifiers: list[subprocess.Popen[bytes]] = []

    def show(self, is_listening: bool) -> None:
        if self._kind == "sound" and self._play(_START_HZ if is_listening else _STOP_HZ):
            return
        if self._kind != "none":
            self._notify("Listening" if is_listening else "Stopped")

    def show_failure(self, message: str) -> None:
        """A service has no terminal for it."""
        if self._kind != "none":
            self._notify(message)

    def rest(self) -> None:
        """Gives the loudspeaker back."""
        if self._kind == "sound":
            portaudio().stop()

    def _play(self, pitch_hz: int) -> bool:
        """It is tried each time, since a headset may have come."""
        sounddevice = portaudio()
        try:
            rate = sounddevice.query_devices(kind="output")["default_samplerate"]
            times = np.arange(round(_TONE_S * rate)) / rate
            tone = _LEVEL * np.hanning(len(times)) * np.sin(2 * np.pi * pitch_hz * times)
            sounddevice.play(tone.astype(np.float32), rate)
        except (sounddevice.PortAudioError, ValueError) as error:
            _log.warning("No tone can be played (%s), so a notification shows the state.", error)
            return False
        return True

    def _notify(self, message: str) -> None:
        command = ["notify-send", "--expire-time=1500", "--hint=int:transient:1", "--", "speechseq", message]
        if sys.platform == "darwin":
            quoted = json.dumps(message, ensure_ascii=False)
            command = ["osascript", "-e", f'display notification {quoted} with title "speechseq"']
        self._notifiers = [process for process in self._notifiers if process.poll() is None]
        if shutil.which(command[0]):
            with suppress(OSError):
                self._notifiers.append(subprocess.Popen(command, stdin=subprocess.DEVNULL))

"""Wake phrases over the machine's own sound, with and without PulseAudio's echo canceller.

It starts a sound server of its own, with a virtual room. Both figures come from one playing, in real time.
"""

import os
import subprocess
import tempfile
import time
import wave
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np

import speechseq
from export.command_scenes import trim
from export.testbed.corpus import clips, decode, joined, with_noise, write_wav
from speechseq.arrays import Floats
from speechseq.audio.samples import as_pcm
from speechseq.audio.units import SAMPLE_RATE

_PHRASE, _CALLS, _SLOT_SECONDS = "computer", 20, 3
_SETTLING_SLOTS = 2  # in which the canceller learns the room
_ECHO_DB = 6  # over the voice, by loudest frames
_REVERBERATION_SECONDS, _FLIGHT_SECONDS = 0.25, 0.005
# As docs/wake.md gives it.
_RECIPE = (
    "module-echo-cancel aec_method=webrtc source_name=clean_mic sink_name=clean_speaker"
    " aec_args='analog_gain_control=0 noise_suppression=0 extended_filter=1'"
)


def write_room(path: Path) -> Path:
    """An impulse response of energy 1, a quarter of it reverberation."""
    times = np.arange(round(_REVERBERATION_SECONDS * SAMPLE_RATE)) / SAMPLE_RATE
    tail = np.random.default_rng(0).standard_normal(len(times)) * 1e-3 ** (times / _REVERBERATION_SECONDS)
    response = np.r_[
        np.zeros(round(_FLIGHT_SECONDS * SAMPLE_RATE)), 0.75**0.5, tail / np.linalg.norm(tail) / 2
    ]
    with wave.open(str(path), "wb") as file:
        file.setparams((2, 2, SAMPLE_RATE, 0, "NONE", ""))
        file.writeframes(as_pcm(response.repeat(2).astype(np.float32)))
    return path


@contextmanager
def running(environment: dict[str, str], *command: str) -> Iterator[subprocess.Popen[bytes]]:
    with subprocess.Popen(command, env=environment) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextmanager
def sound_server(folder: Path) -> Iterator[dict[str, str]]:
    """Gives the environment of its clients."""
    environment = {"PATH": os.environ["PATH"], "HOME": str(folder), "XDG_RUNTIME_DIR": str(folder)}
    environment["DBUS_SESSION_BUS_ADDRESS"] = "disabled:"
    modules = (
        f"module-null-sink sink_name=room rate={SAMPLE_RATE} channels=2 format=float32le norewinds=1",
        f"module-virtual-surround-sink sink_name=air sink_master=room hrir={write_room(folder / 'room.wav')}",
        # The canceller locks up if its two devices share a thread, so a loopback joins them.
        f"module-null-sink sink_name=speaker rate={SAMPLE_RATE} norewinds=1",
        "module-loopback source=speaker.monitor sink=air latency_msec=60 adjust_time=0",
        f"{_RECIPE} source_master=room.monitor sink_master=speaker",
        f"module-native-protocol-unix socket={folder}/socket",
    )
    loads = [f"--load={module}" for module in modules]
    with running(
        environment, "pulseaudio", "-n", "--exit-idle-time=-1", "--log-level=error", *loads
    ) as server:
        while not (folder / "socket").exists():
            if server.poll() is not None:
                raise SystemExit("PulseAudio did not start")
            time.sleep(0.1)
        yield environment | {"PULSE_SERVER": f"unix:{folder}/socket"}


def record(voice: Floats, playback: Floats) -> list[Floats]:
    """What the microphone hears, and what the canceller leaves of that."""
    with tempfile.TemporaryDirectory() as name, sound_server(folder := Path(name)) as environment:
        sources = {source: folder / f"{source}.wav" for source in ("room.monitor", "clean_mic")}
        form = f"--rate={SAMPLE_RATE}", "--channels=1", "--file-format=wav", "--latency-msec=500"
        with ExitStack() as stack:
            for source, path in sources.items():
                stack.enter_context(running(environment, "parec", "-d", source, *form, str(path)))
            players = [
                stack.enter_context(running(environment, "paplay", "-d", sink, str(path)))
                for sink, samples in (("clean_speaker", playback), ("room", voice))
                for path in [write_wav(folder / f"{sink}.wav", [samples])]
            ]
            if any(player.wait() for player in players):
                raise SystemExit("paplay failed")
        return [decode(path) for path in sources.values()]


def build_voice() -> Floats:
    takes = [clip for clip in clips("wake/phrases") if clip.text == _PHRASE]
    slots = np.zeros((_SETTLING_SLOTS + _CALLS + 1, _SLOT_SECONDS * SAMPLE_RATE), np.float32)
    for slot, clip in zip(slots[_SETTLING_SLOTS:-1], takes[:: len(takes) // _CALLS], strict=False):
        take = trim(clip.samples())[: len(slot)]
        slot[: len(take)] = take / np.abs(take).max() / 8
    return slots.ravel()


def main() -> None:
    voice, detector = build_voice(), speechseq.WakeDetector([_PHRASE])
    for kind, parts in (("speech", clips("speech/clean")[:20]), ("music", clips("noise/music"))):
        playback = with_noise(voice, np.resize(joined(parts)[0], len(voice)), -_ECHO_DB) - voice
        for name, heard in zip(("without", "with"), record(voice, playback), strict=True):
            stream = detector.stream()
            events = stream.feed(heard) + stream.finish()
            slots = {event.start // _SLOT_SECONDS for event in events if event.type == "wake"}
            alone = heard[_SLOT_SECONDS * SAMPLE_RATE :][: _SLOT_SECONDS * SAMPLE_RATE]
            print(
                f"{kind}, {name} the canceller: {len(slots)} of {_CALLS} calls heard; "
                f"the echo alone is at {10 * np.log10(alone.var() + 1e-12):.0f} dBFS",
                flush=True,
            )


if __name__ == "__main__":
    main()

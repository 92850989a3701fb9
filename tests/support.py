import contextlib
import json
import os
import subprocess
import sys
import threading
import time
from pathlib import Path

import av
import numpy as np
import psutil

from export.testbed.corpus import decode

RATE = 16_000
ROOT = Path(__file__).parent.parent
RECORDINGS = ROOT / "recordings"
HELLO, WAKE, WEATHER = (RECORDINGS / f"{name}.wav" for name in ("hello", "hey-computer", "weather"))
HELLO_TEXT = "this recording was turned into words without ever leaving your computer"
WAKE_TEXT = "the soup is nearly ready hey computer turn on the kitchen lights"
WEATHER_TEXT = "tomorrow will be cold and bright with a little rain in the evening"
COMMAND = [sys.executable, "-m", "speechseq"]


def run(*arguments, env=None, **options):
    """Run the command as a user would. No input may ever end in a traceback."""
    result = subprocess.run(
        [*COMMAND, *map(str, arguments)],
        capture_output=True,
        env=os.environ | (env or {}),
        timeout=300,
        **options,
    )
    result.stdout, result.stderr = result.stdout.decode(), result.stderr.decode()
    assert "Traceback" not in result.stderr, result.stderr
    return result


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def has_ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


def silence(seconds):
    return np.zeros(round(seconds * RATE), np.float32)


def hiss(seconds, level=1e-3, seed=0):
    return level * np.random.default_rng(seed).standard_normal(round(seconds * RATE), np.float32)


def sound(*parts):
    """Files and arrays, one after another."""
    return np.concatenate([decode(part) if isinstance(part, Path) else part for part in parts])


def cut_at_random(samples, pieces, seed):
    return np.split(samples, np.sort(np.random.default_rng(seed).integers(0, len(samples), pieces)))


def encode(path, samples, codec, rate=RATE, layout="mono", start=0.0, with_video=False):
    """Write 16 kHz mono samples in another form."""
    with av.open(str(path), "w") as container:
        video = container.add_stream("mpeg4", rate=1, width=16, height=16) if with_video else None
        stream = container.add_stream(codec, rate=rate, layout=layout)
        if video:
            container.mux(video.encode(av.VideoFrame(16, 16, "yuv420p")) + video.encode())
        frame = av.AudioFrame.from_ndarray(samples[None], format="flt", layout="mono")
        frame.sample_rate, frame.pts = RATE, round(start * RATE)
        container.mux(stream.encode(frame) + stream.encode())
    return path


def encode_tracks(path, tracks):
    """Write pairs of samples and tags as the audio tracks of one file."""
    with av.open(str(path), "w") as container:
        streams = [container.add_stream("flac", rate=RATE, layout="mono") for _ in tracks]
        for stream, (_, tags) in zip(streams, tracks, strict=True):
            stream.metadata.update(tags)
        for stream, (samples, _) in zip(streams, tracks, strict=True):
            frame = av.AudioFrame.from_ndarray(samples[None], format="flt", layout="mono")
            frame.sample_rate, frame.pts = RATE, 0
            container.mux(stream.encode(frame) + stream.encode())
    return path


def of_type(events, kind):
    return [event for event in events if event.type == kind]


def committed_text(events):
    return " ".join(word.word for event in of_type(events, "commit") for word in event.words)


def final_texts(events):
    return [event.text for event in of_type(events, "final")]


def planted(path, tokens, peak=0.9999):
    """Log-probabilities whose best path is `path`."""
    probabilities = np.full((len(path), len(tokens)), (1 - peak) / (len(tokens) - 1))
    probabilities[range(len(path)), [tokens.index(token) for token in path]] = peak
    return np.log(probabilities).astype(np.float32)


def events_of(stream, *parts):
    return [event for part in parts for event in stream.feed(sound(part))] + stream.finish()


@contextlib.contextmanager
def started(*arguments, env=None, command=COMMAND, **options):
    """The command, running. It is killed after two minutes, so that a wait for its output fails."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}
    with subprocess.Popen(
        [*command, *map(str, arguments)], env=os.environ | (env or {}), **pipes, **options
    ) as process:
        (watchdog := threading.Timer(120, process.kill)).start()
        try:
            yield process
        finally:
            watchdog.cancel()
            process.kill()

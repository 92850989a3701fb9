"""Synthetic speech from espeak-ng and Piper. Both are under the GPL, so they run as outside programs."""

import io
import logging
import random
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from huggingface_hub import hf_hub_download

from speechseq.errors import SpeechseqError, cause_of

_ACCENTS = ("en-us", "en-us", "en-us", "en-gb", "en-gb-x-rp", "en-gb-scotland", "en-gb-x-gbclan", "en-029")
_VARIANTS = (*(f"m{n}" for n in range(1, 8)), *(f"f{n}" for n in range(1, 6)), "klatt", "klatt2", "klatt3")
# All three were trained on recordings in the public domain.
PIPER_VOICES = (
    "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx",
    "en/en_US/john/medium/en_US-john-medium.onnx",
    "en/en_GB/cori/high/en_GB-cori-high.onnx",
)
_log = logging.getLogger(__name__)


def has_espeak() -> bool:
    return shutil.which("espeak-ng") is not None


def espeak(text: str, chance: random.Random) -> io.BytesIO:
    """A WAV file, in a voice and at a pace picked by chance."""
    voice = f"{chance.choice(_ACCENTS)}+{chance.choice(_VARIANTS)}"
    pace, pitch = str(chance.randint(120, 190)), str(chance.randint(25, 75))
    return io.BytesIO(
        _run(["espeak-ng", "--stdout", "--stdin", "-b1", "-v", voice, "-s", pace, "-p", pitch], text)
    )


def piper_voices() -> list[Path]:
    """Downloaded the first time. There are none without the `piper` command, or without a network."""
    if not shutil.which("piper"):
        return []
    try:
        files = [
            hf_hub_download("rhasspy/piper-voices", v + end) for v in PIPER_VOICES for end in ("", ".json")
        ]
    except Exception as error:  # the hub's and its HTTP library's errors share no narrower base
        _log.warning("Going on without Piper, whose voices could not be downloaded: %s", cause_of(error))
        return []
    return list(map(Path, files[::2]))


def piper(lines: Sequence[str], voice: Path) -> Iterator[io.BytesIO]:
    """A WAV file for each line. A line that is repeated sounds a little different each time."""
    with tempfile.TemporaryDirectory() as folder:
        _run(
            ["piper", "--model", str(voice), "--output_dir", folder, "--noise_scale", "0.8"], "\n".join(lines)
        )
        files = sorted(Path(folder).glob("*.wav"), key=lambda path: int(path.stem))  # named by the clock
        if len(files) != len(lines):
            raise SpeechseqError(f"piper wrote {len(files)} files for {len(lines)} lines")
        yield from (io.BytesIO(path.read_bytes()) for path in files)


def _run(command: list[str], text: str) -> bytes:
    result = subprocess.run(command, input=f"{text}\n".encode(), capture_output=True)
    if result.returncode:
        last_line = result.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise SpeechseqError(f"{command[0]} failed: {last_line}")
    return result.stdout

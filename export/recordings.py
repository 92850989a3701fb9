"""Synthesises the clips in `recordings/`, and the one that `speechseq export` compares on.

Needs Piper's `piper` command, which is under the GPL and so runs as an outside program:

    uv tool install piper-tts && python -m export.recordings
"""

import json
import shutil
import subprocess
import tempfile
import wave
from pathlib import Path

from huggingface_hub import hf_hub_download

from speechseq.audio.decoding import AudioFile
from speechseq.audio.samples import as_pcm
from speechseq.audio.units import SAMPLE_RATE

ROOT = Path(__file__).parent.parent
VOICE = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"


def synthesise(text: str, target: Path) -> None:
    voice, _config = (hf_hub_download("rhasspy/piper-voices", name) for name in (VOICE, f"{VOICE}.json"))
    with tempfile.TemporaryDirectory() as scratch:
        spoken = Path(scratch) / "spoken.wav"
        command = ["piper", "--model", voice, "--output-file", str(spoken), "--sentence-silence", "0.4"]
        subprocess.run(command, input=text, text=True, check=True)
        with wave.open(str(target), "wb") as clip:
            clip.setparams((1, 2, SAMPLE_RATE, 0, "NONE", ""))
            for block in AudioFile(spoken):
                clip.writeframes(as_pcm(block))


if __name__ == "__main__":
    for line in (ROOT / "recordings/manifest.jsonl").read_text(encoding="utf-8").splitlines():
        entry = json.loads(line)
        synthesise(entry["text"], ROOT / "recordings" / entry["audio"])
    shutil.copyfile(ROOT / "recordings/hello.wav", ROOT / "speechseq/models/sample.wav")

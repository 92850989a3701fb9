"""Prints the typical-speech table of `speechseq/audio/cmvn.py`, from a manifest of training speech.

uv run python export/speech_statistics.py DATA/speech/train/manifest.jsonl
"""

import json
import random
import sys
from pathlib import Path

import numpy as np

from speechseq.audio.cmvn import PRIOR_BANDS, levelled_log_mel
from speechseq.audio.decoding import AudioFile
from speechseq.audio.spectrogram import mel_power

BANDS = 80

if __name__ == "__main__":
    manifest = Path(sys.argv[1])
    lines = random.Random(0).sample(manifest.read_text(encoding="utf-8").splitlines(), 150)
    clips = (np.concatenate(list(AudioFile(manifest.parent / json.loads(line)["audio"]))) for line in lines)
    spectrograms = [levelled_log_mel(mel_power(clip, BANDS)) for clip in clips]
    for name, statistic in (("_PRIOR_MEANS", np.mean), ("_PRIOR_SPREADS", np.std)):
        by_band = np.mean([statistic(spectrogram, axis=0) for spectrogram in spectrograms], axis=0)
        print(name, "=", tuple(np.interp(PRIOR_BANDS, np.linspace(0, 1, BANDS), by_band).round(1).tolist()))

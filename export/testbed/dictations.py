"""Synthetic dictations, each with the text that it must give."""

import subprocess
import tempfile
from pathlib import Path

import numpy as np

from export.testbed.corpus import decode
from speechseq.arrays import Floats
from speechseq.audio.units import FRAME, SAMPLE_RATE
from speechseq.dictation.dictation import Dictation, Dictator

# What is said, with "|" for a pause of 2 s, and what must be written.
CASES = {
    "Dear Sarah comma new paragraph": "Dear Sarah,\n\n",
    "Thanks for your letter period I will answer it soon period": (
        "Thanks for your letter. I will answer it soon."
    ),
    "Are you coming tonight question mark": "Are you coming tonight?",
    "That is wonderful exclamation mark": "That is wonderful!",
    "We need three things colon bread comma milk comma and butter full stop": (
        "We need three things: bread, milk, and butter."
    ),
    "She called it open quote a small problem close quote period": 'She called it "a small problem".',
    "Best regards comma new line Peter": "Best regards,\nPeter",
    "The report is ready period Send it today scratch that Please read it first period": (
        "The report is ready. Please read it first."
    ),
    "I would like to book a table for | four people": "I would like to book a table for four people.",
    "Please send me the | latest version | period": "Please send me the latest version.",
    "It rained for a long period of time": "It rained for a long period of time.",
    "The colon is part of the large intestine": "The colon is part of the large intestine.",
    "There is a question mark over it": "There is a question mark over it.",
    "They launched a new line of shoes period": "They launched a new line of shoes.",
    "The car came to a full stop": "The car came to a full stop.",
    "It is common to feel calmer afterwards": "It is common to feel calmer afterwards.",
}


def synthesise(said: str, voice: str) -> Floats:
    program, name = voice.split(":")
    parts = [np.zeros(SAMPLE_RATE // 4, np.float32)]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "said.wav")
        for at, text in enumerate(said.split("|")):
            flags = ["-voice", name, "-o", path, "-t"] if program == "flite" else ["-v", name, "-w", path]
            subprocess.run([program, *map(str, flags), text], check=True)
            parts += [np.zeros(2 * SAMPLE_RATE * bool(at), np.float32), decode(path)]
    samples = np.concatenate(parts)
    return samples + 3e-4 * np.random.default_rng(0).standard_normal(len(samples), np.float32)


def dictate(dictator: Dictator, samples: Floats) -> str:
    dictation = Dictation(dictator)
    for start in range(0, len(samples), FRAME):
        dictation.feed(samples[start : start + FRAME])
        dictation.write()
    return dictation.finish()

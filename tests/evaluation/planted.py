"""Models whose answers are planted, on sounds that only mark where the chunks are."""

import numpy as np

from export.testbed.corpus import write_wav
from speechseq.audio.chunking import cut_into_chunks
from speechseq.decoding.words import FrameWord
from speechseq.evaluation.datasets import Utterance
from speechseq.models.protocol import Hypothesis, Model
from speechseq.pipeline.stages import Pipeline
from speechseq.settings import Settings
from tests.planted_models import PlantedCtc, PlantedEncoder
from tests.support import HELLO, WAKE, WEATHER, silence, sound

TOKENS = ["<blank>", *(f"▁{w}" for w in "hello world word no to morrow mister twenty five six cats".split())]  # noqa: SIM905


def utterance_of(folder, reference, chunks=1):
    parts = [part for clip in (HELLO, WEATHER, WAKE)[:chunks] for part in (clip, silence(4))]
    return Utterance(write_wav(folder / f"{chunks}.wav", [sound(*parts[:-1])]), reference)


def frames(*chances):
    """Each is a word that is sure, or the chances of several words; the rest is the blank's."""
    rows = np.full((len(chances), len(TOKENS)), 1e-7)
    for row, given in zip(rows, chances, strict=True):
        for word, chance in ({given: 0.999} if isinstance(given, str) else given).items():
            row[TOKENS.index(f"▁{word}")] = chance
        row[0] = 1 - row.sum()
    return np.log(rows).astype(np.float32)


def ctc_pipeline(utterance, *planted, **settings):
    """It hears the utterance's chunks as `planted`."""
    chunks = list(cut_into_chunks(utterance.recording()))
    assert len(chunks) == len(planted)
    return Pipeline(PlantedCtc(TOKENS, Settings(plain=True, **settings), PlantedEncoder(chunks, planted)))


class ListModel(Model):
    """Stands for an attention model. It knows a few texts, and a beam of n finds the first n."""

    default_beam = 1
    honours = frozenset({"alpha", "task", "temperature"})
    punctuates = True
    languages = ("en",)

    def __init__(self, log_probs, settings=None):
        super().__init__("listed", [], settings or Settings())
        self._log_probs = log_probs

    def encode(self, chunk):
        return self._log_probs

    def decode(self, chunk, encoded, nbest=1, language=None):
        best = max(list(encoded)[: self.beam], key=lambda text: self.objective(encoded, text))
        words = [FrameWord(word, n, n + 1, 1.0) for n, word in enumerate(best.split())]
        return Hypothesis(words, "en", is_speech=bool(words))

    def objective(self, encoded, text):
        return encoded.get(text, -99.0) / max(len(text.split()), 1) ** self.settings.alpha

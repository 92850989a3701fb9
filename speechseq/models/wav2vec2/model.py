"""wav2vec 2.0 as a recogniser."""

import json
from collections.abc import Sequence

import numpy as np

from speechseq.arrays import Floats
from speechseq.audio.chunking import Chunk
from speechseq.audio.units import FRAME
from speechseq.decoding.vocabulary import Vocabulary
from speechseq.errors import ModelError, cause_of
from speechseq.models.ctc import CtcModel
from speechseq.models.engines import Engine
from speechseq.models.wav2vec2.config import STEP_SAMPLES, WINDOW_SAMPLES
from speechseq.runtime.scheduling import Encoder
from speechseq.runtime.session import Session
from speechseq.settings import Settings

VOCABULARY = "vocab.json"


class Wav2Vec2Encoder(Encoder):
    rows_per_frame = FRAME

    def encode_on(self, session: Session, batch: Sequence[Floats]) -> list[Floats]:
        """One at a time, since padding would change the statistics of the group norm."""
        return [np.asarray(session.run({"samples": samples})[0], np.float32) for samples in batch]


class Wav2Vec2Ctc(CtcModel):
    steps_per_frame = FRAME // STEP_SAMPLES

    def __init__(self, name: str, engines: Sequence[Engine], settings: Settings) -> None:
        [engine] = engines
        super().__init__(name, engines, settings, Wav2Vec2Encoder(engine.open_pool()), _vocabulary(engine))

    def features(self, chunk: Chunk) -> Floats:
        """The samples at a mean of 0 and a variance of 1, and enough more to fill the last step."""
        samples = chunk.samples - chunk.samples.mean()
        samples /= samples.std() + 1e-9
        return np.pad(samples, (0, -len(samples) % FRAME + WINDOW_SAMPLES - STEP_SAMPLES))


def _vocabulary(engine: Engine) -> Vocabulary:
    """It spells in capitals, which are no choice of its own."""
    try:
        tokens = {
            index: token for token, index in json.loads((engine.folder / VOCABULARY).read_bytes()).items()
        }
    except (OSError, ValueError, AttributeError, TypeError) as error:
        raise ModelError(f"{engine.folder / VOCABULARY} cannot be read: {cause_of(error)}") from error
    spellings = (tokens.get(index, "").lower().replace("[unk]", "") for index in range(engine.config.tokens))
    return Vocabulary(list(spellings), engine.blank)

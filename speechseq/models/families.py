"""The table of model families. `docs/architecture.md` says how to add one."""

from speechseq.models.parakeet.family import PARAKEET_CTC, PARAKEET_TDT
from speechseq.models.wav2vec2.family import WAV2VEC2
from speechseq.models.whisper.family import WHISPER
from speechseq.store.cache import Store

FAMILIES = (
    PARAKEET_CTC,
    PARAKEET_TDT,
    WHISPER,
    WAV2VEC2,
)
STORE = Store(FAMILIES)

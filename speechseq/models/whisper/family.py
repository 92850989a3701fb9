"""Whisper's row for the table of families."""

from speechseq.defaults import LANGUAGE_ID_MODEL, WHISPER_MODEL
from speechseq.models.protocol import Family
from speechseq.models.whisper.config import WhisperConfig
from speechseq.models.whisper.model import WhisperModel
from speechseq.models.whisper.tokens import GENERATION
from speechseq.models.whisper.weights import whisper_weights
from speechseq.store.checkpoint import TOKENIZER
from speechseq.store.kinds import Pin

WHISPER = Family(
    name="whisper",
    model_type="whisper",
    package=__package__,
    config_type=WhisperConfig,
    weights=whisper_weights,
    graphs=("model", "decoder"),
    text_files=(TOKENIZER, GENERATION),
    model=WhisperModel,
    pins={
        LANGUAGE_ID_MODEL: Pin(
            "169d4a4341b33bc18d8881c4b69c2e104e1cc0af",
            "7ebd0e69e78190ffe1438491fa05cc1f5c1aa3a4c4db3bc1723adbb551ea2395",
        ),
        "openai/whisper-base": Pin(
            "e37978b90ca9030d5170a5c07aadb050351a65bb",
            "07cadb9f25677c8d50df603e66a98fbd842cce45047139baeb16e6219a1e807b",
        ),
        WHISPER_MODEL: Pin(
            "973afd24965f72e36ca33b3055d56a652f456b4d",
            "1d7734884874f1a1513ed9aa760a4f8e97aaa02fd6d93a3a85d27b2ae9ca596b",
        ),
    },
)

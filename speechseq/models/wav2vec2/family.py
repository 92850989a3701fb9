"""wav2vec 2.0's row for the table of families."""

from speechseq.models.protocol import Family
from speechseq.models.wav2vec2.config import Wav2Vec2Config
from speechseq.models.wav2vec2.model import VOCABULARY, Wav2Vec2Ctc
from speechseq.models.wav2vec2.weights import wav2vec2_weights
from speechseq.store.kinds import Pin

WAV2VEC2 = Family(
    name="wav2vec2-ctc",
    model_type="wav2vec2",
    package=__package__,
    config_type=Wav2Vec2Config,
    weights=wav2vec2_weights,
    text_files=(VOCABULARY,),
    model=Wav2Vec2Ctc,
    pins={
        "facebook/wav2vec2-base-960h": Pin(
            "22aad52d435eb6dbaf354bdad9b0da84ce7d6156",
            "8aa76ab2243c81747a1f832954586bc566090c83a0ac167df6f31f0fa917d74a",
        ),
    },
)

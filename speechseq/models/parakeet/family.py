"""Parakeet's rows for the table of families."""

from speechseq.defaults import DEFAULT_MODEL, TRANSDUCER_MODEL
from speechseq.models.parakeet.config import FastConformerConfig, TransducerConfig
from speechseq.models.parakeet.ctc import ParakeetCtc
from speechseq.models.parakeet.transducer import ParakeetTransducer
from speechseq.models.parakeet.weights import ctc_weights, transducer_weights
from speechseq.models.protocol import Family
from speechseq.store.kinds import Pin

PARAKEET_CTC = Family(
    name="fastconformer-ctc",
    model_type="parakeet_ctc",
    package=__package__,
    config_type=FastConformerConfig,
    weights=ctc_weights,
    has_card_graph=True,
    model=ParakeetCtc,
    pins={
        DEFAULT_MODEL: Pin(
            "ad09ba1cc62743fbc9814de5d2016fca9096485a",
            "a1f5b1d2bc66d4a812a1c8ea48a9aa8678f863e1bd3ecbec3c75abd720897fda",
        ),
    },
)
PARAKEET_TDT = Family(
    name="fastconformer-tdt",
    model_type="parakeet_tdt",
    package=__package__,
    config_type=TransducerConfig,
    weights=transducer_weights,
    graphs=("model", "predictor", "joint"),
    cpu_graphs=("predictor", "joint"),
    has_card_graph=True,
    model=ParakeetTransducer,
    pins={
        TRANSDUCER_MODEL: Pin(
            "541d1f99c6b0c3cd0b11a95167540bb8edefd82b",
            "3a2026366188c8c68598edbbff92f8d11590a08e0ae2e6775544e7b07d6a5e11",
        ),
    },
)

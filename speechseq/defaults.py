"""Defaults and choices, apart from the code so that `--help` imports nothing heavy."""

from typing import Literal

DEFAULT_MODEL = "nvidia/parakeet-ctc-0.6b"
TRANSDUCER_MODEL = "nvidia/parakeet-tdt-0.6b-v3"
TRANSDUCER_LANGUAGES = "bg cs da de el en es et fi fr hr hu it lt lv mt nl pl pt ro ru sk sl sv uk".split()  # noqa: SIM905
WHISPER_MODEL = "openai/whisper-small"
LANGUAGE_ID_MODEL = "openai/whisper-tiny"
DEFAULT_BEAM = 10
DEFAULT_ALPHA = 0.7
DEFAULT_LM_WEIGHT = 0.1
DEFAULT_WORD_BONUS = 0.5
DEFAULT_NON_WORD_COST = 4.0
WIDEST_BEAM = 1000
MOST_SPEAKERS = 50
DEFAULT_STEP = 0.16
SHORTEST_PAUSE_S, LONGEST_PAUSE_S = 0.2, 10
LONGEST_FOLLOW_UP_S = 60
DEFAULT_THRESHOLD = 0.5
DEFAULT_SENSITIVITY = 0.5
DEFAULT_LINE_WIDTH = 42
DEFAULT_LINE_COUNT = 2
DEFAULT_CUE_SECONDS = 7.0
DEFAULT_CPS = 20.0
DEFAULT_RECORDING_ID = "audio"
DICTATION_KEY = "F9"

Device = Literal["auto", "cpu", "cuda"]
Backend = Literal["auto", "onnx", "torch"]
Precision = Literal["int8", "float16", "float32"]
Task = Literal["transcribe", "translate"]
Fillers = Literal["keep", "drop"]
PauseChoice = float | Literal["auto"]
Eagerness = Literal["low", "medium", "high"]
Trigger = Literal["wake", "final", "both"]
OutputFormat = Literal["txt", "md", "json", "srt", "vtt", "tsv", "rttm"]
FormatChoice = Literal[OutputFormat, "all"]
Speakers = Literal["auto"] | int
Channels = Literal["mix", "split"]
Via = Literal["keys", "paste", "clipboard"]
Feedback = Literal["sound", "notification", "none"]

"""Says what to install before anything from the `eval` extra is imported."""

from importlib import util

from speechseq.errors import SpeechseqError

_MODULES = ("jinja2", "jiwer", "matplotlib", "nltk", "sacrebleu", "scipy", "whisper_normalizer")


def require_extra(command: str) -> None:
    if not all(map(util.find_spec, _MODULES)):
        raise SpeechseqError(
            f"{command} needs the eval extra; in speechseq's folder, run: pip install '.[eval]'"
        )

"""Says what to install before anything from an extra is imported."""

from importlib import util

from speechseq.errors import SpeechseqError

_MODULES = {
    "commands": ("hassil", "yaml"),
    "dictate": ("pyperclip",),
    "eval": ("jinja2", "jiwer", "matplotlib", "nltk", "sacrebleu", "scipy", "whisper_normalizer"),
    "lm": ("kenlm",),
    "ray": ("ray",),
    "serve": ("prometheus_client", "python_multipart", "starlette", "uvicorn", "websockets", "wyoming"),
    "train": ("jiwer", "matplotlib", "torch", "whisper_normalizer"),
}


def require(extra: str, purpose: str, only: str | None = None) -> None:
    """`only` names the one module of the extra that is needed."""
    if not all(map(util.find_spec, [only] if only else _MODULES[extra])):
        raise SpeechseqError(
            f"{purpose} needs the {extra} extra; in speechseq's folder, run: pip install '.[{extra}]'"
        )

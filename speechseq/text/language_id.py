"""Which of the transducer's languages a text is in, since that model does not say."""

from functools import cache
from typing import Any

from speechseq.defaults import TRANSDUCER_LANGUAGES


def identify_text(text: str) -> str:
    return str(_load_identifier().classify(text)[0])


@cache
def _load_identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    (identifier := LanguageIdentifier.from_model_file(MODEL_FILE)).set_languages(TRANSDUCER_LANGUAGES)
    return identifier

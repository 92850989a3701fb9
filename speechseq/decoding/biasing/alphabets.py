"""The letters of each language, for holding a model to one when it cannot be told which to expect."""

import math
import string
import unicodedata

import numpy as np

from speechseq.arrays import Floats
from speechseq.decoding.vocabulary import Vocabulary

# A name that the model is sure of, as "Bartók" in Italian or "iPhone" in Russian, can still pay this.
_FOREIGN_LETTER_COST = 8.0
_RUSSIAN = "абвгдеёжзийклмнопрстуфхцчшщъыьэюя"
_LATIN_EXTRAS = {
    "cs": "áčďéěíňóřšťúůýž",
    "da": "åæéø",
    "de": "äöüß",
    "en": "",
    "es": "áéíñóúü¿¡",
    "et": "äõöüšž",
    "fi": "äåöšž",
    "fr": "àâæçèéêëîïôœùûüÿ",
    "hr": "čćđšž",
    "hu": "áéíóöőúüű",
    "it": "àèéìíòóùú",
    "lt": "ąčęėįšųūž",
    "lv": "āčēģīķļņšūž",
    "mt": "àèìòùċġħż",
    "nl": "áèéëíïóöúü",
    "pl": "ąćęłńóśźż",
    "pt": "àáâãçéêíóôõúü",
    "ro": "ăâîșțşţ",
    "sk": "áäčďéíĺľňóôŕšťúýž",
    "sl": "čšž",
    "sv": "åäéö",
}
ALPHABETS = {language: set(string.ascii_lowercase + extras) for language, extras in _LATIN_EXTRAS.items()} | {
    "bg": set(_RUSSIAN + "ѝ") - set("ёыэ"),
    "el": set("αβγδεζηθικλμνξοπρσςτυφχψωάέήίόύώϊϋΐΰ"),
    "ru": set(_RUSSIAN),
    "uk": set(_RUSSIAN + "ґєії") - set("ёъыэ"),
}


def cost_tokens(vocabulary: Vocabulary, language: str) -> Floats:
    """What to take off each token's log-probability. Scripts other than its own and Latin are barred."""
    own = ALPHABETS[language]
    scripts = {"LATIN", *map(_script_of, filter(str.isalpha, own))}

    def cost_letter(letter: str) -> float:
        if letter in own or not (letter.isalpha() or letter in "¿¡"):
            return 0.0
        # English can write any name without its accents.
        is_barred = language == "en" or (letter.isalpha() and _script_of(letter) not in scripts)
        return math.inf if is_barred else _FOREIGN_LETTER_COST

    spellings = [spelling.lower() for spelling in vocabulary.spellings]
    costs = {letter: cost_letter(letter) for letter in set("".join(spellings))}
    return np.array(
        [max(map(costs.__getitem__, spelling), default=0.0) for spelling in spellings], np.float32
    )


def _script_of(letter: str) -> str:
    return unicodedata.name(letter, "").partition(" ")[0]

"""Whether words are English, for a model that does not say which language it wrote."""

from collections.abc import Sequence

from speechseq.decoding.dictionary import is_word
from speechseq.results import Word
from speechseq.text.edits import list_cores, make_set

# Common in English, and no word of the other European languages.
_MARKERS = make_set(
    """the and you that this with have it's that's i'm don't what they were would your there which from
    about yes yeah thank thanks please think know how who our but are not it one two three four five seven
    eight nine twelve twenty thirty forty fifty sixty seventy eighty ninety hundred thousand percent slash"""
)
_LEAST_SHARE_KNOWN = 0.75
_LEAST_SHARE_OF_MARKERS = 0.1
_FEWEST_WORDS_TO_DENY = 3


def guess_english(words: Sequence[Word]) -> bool | None:
    """None where there is too little to go by, as in "Okay." or "Um."."""
    said = [part for core in list_cores(words) for part in core.split("-") if part.replace("'", "").isalpha()]
    if not said:
        return None
    if sum(map(is_word, said)) < _LEAST_SHARE_KNOWN * len(said):
        return False if len(said) >= _FEWEST_WORDS_TO_DENY else None
    # The dictionary lists many short foreign words as names, so it alone proves nothing.
    return True if sum(word in _MARKERS for word in said) >= _LEAST_SHARE_OF_MARKERS * len(said) else None

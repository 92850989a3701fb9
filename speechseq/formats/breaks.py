"""How well a subtitle, or a line of one, can end between two words."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from speechseq.decoding.abbreviations import is_abbreviation
from speechseq.languages import UNDETERMINED
from speechseq.results import Word
from speechseq.text.prose import ends_clause, ends_sentence, without_closing_marks

# The gap between the words of fluent speech, which end with their last token.
_USUAL_GAP_S = 0.25
_CLEAR_PAUSE_S = 0.5

_ARTICLES_AND_PREPOSITIONS = {
    language: frozenset(words.split())
    for language, words in {
        "en": """a an the about above across after against along among amongst around as at before behind
            below beneath beside besides between beyond by despite during except for from in inside into near
            of off on onto outside over per since than through throughout till to toward towards under unlike
            until upon versus via with within without""",
        "de": """der die das den dem des ein eine einen einem einer eines am an ans auf aus bei beim bis durch
            für gegen hinter im in ins mit nach neben ohne seit über um unter vom von vor während wegen zu zum
            zur zwischen""",
        "es": """el la los las un una unos unas a al ante bajo con contra de del desde durante en entre hacia
            hasta para por según sin sobre tras""",
        "fr": """le la les un une des du à au aux après avant avec chez contre dans de depuis en entre par
            parmi pendant pour sans selon sous sur vers""",
        "it": """il lo la i gli le un uno una a ad ai al alla alle allo agli con da dal dalla dai degli dei
            del della delle dello di fra in nei nel nella nelle per su sul sulla tra senza""",
        "nl": """de het een aan achter bij door in met na naar om onder op over te tegen tot tussen uit van
            voor""",
        "pl": "bez dla do ku między na nad o od po pod przed przez przy u w we z za ze",
        "pt": """o a os as um uma uns umas à ao aos às até com contra da das de desde do dos em entre na nas
            no nos num numa para pela pelo por sem sob sobre""",
        "ru": "без в во для до за из к ко между на над о об от перед по под при про с со у через",  # noqa: RUF001
    }.items()
}
# Other English words that lean on what follows them. Those of the first kind also begin a clause.
_CONJUNCTIONS = frozenset(
    "although and because but if nor or unless when where whereas whether which while who whose".split()  # noqa: SIM905
)
_LEANING = _CONJUNCTIONS | frozenset(
    """my your his its our their every each very i we he she they i'm i'll i've i'd we're we'll we've you're
    you'll they're it's there's that's am is are was were be been has have had will would can could should
    don't doesn't didn't like up down out that so""".split()  # noqa: SIM905
)
_LEANING_BACK = frozenset({"of", "off", "up", "down", "out"})


class Break(NamedTuple):
    """Both are from 0 to 1. `bond` is how much the word before it needs the word after it."""

    quality: float
    bond: float = 0.0


def find_binding_words(text: str, language: str) -> frozenset[str]:
    """The articles and prepositions of the text's language.

    They are counted, since the transducer names no language, and a translation is always English.
    """
    possible = _ARTICLES_AND_PREPOSITIONS if language == UNDETERMINED else (language, "en")
    lists = [_ARTICLES_AND_PREPOSITIONS.get(code, frozenset()) for code in possible]
    counts = Counter(text.lower().split())
    return max(lists, key=lambda known: sum(counts[word] for word in known))


def rate_breaks(words: Sequence[Word], binding: frozenset[str]) -> list[Break]:
    """Before each word, and after the last."""
    return [Break(1.0), *(_rate(first, second, binding) for first, second in pairwise(words)), Break(1.0)]


def _rate(first: Word, second: Word, binding: frozenset[str]) -> Break:
    if ends_sentence(first.word, second.word):
        return Break(1.0)
    if is_abbreviation(first.word):  # its dot would look like a full stop
        return Break(0.0, 1.0)
    before, after = _bare(first), _bare(second)
    pause = min(max(second.start - first.end - _USUAL_GAP_S, 0) / _CLEAR_PAUSE_S, 1)
    if ends_clause(first.word):
        return Break(0.6 + 0.3 * pause, 0.5 * (before in binding))
    if before in binding:
        return Break(0.0, 1.0)
    is_in_name = first.word[0].isupper() and second.word[0].isupper() and after.split("'")[0] != "i"
    if before in _LEANING or is_in_name:
        return Break(0.5 * pause, 0.25)
    if after in _LEANING_BACK:
        return Break(0.8 * pause, 0.1)
    begins_phrase = 0.4 if after in _CONJUNCTIONS else 0.2 * (after in binding)
    return Break(max(0.8 * pause, begins_phrase))


def _bare(word: Word) -> str:
    return without_closing_marks(word.word).lstrip("\"'(“«¿¡").lower().replace("\u2019", "'")

"""Today's spelling. The default model learnt from old books, which print "to morrow" and "any one"."""

from collections.abc import Collection, Iterator, Sequence
from functools import partial

from speechseq.results import Word
from speechseq.text.edits import Edit, W, apply_edits, list_cores, make_set, runs_on, split_marks

_LONGEST_PAUSE_S = 0.8
_ALWAYS = make_set(
    """tomorrow together myself himself herself itself yourself ourselves yourselves themselves anything
    everything something anywhere everywhere somewhere goodbye"""
)
_PEOPLE = make_set("anyone someone everyone anybody somebody everybody")
_FIRST_HALVES = make_set("to my him her it your our them any every some good")
# "From day to day", "from morning to night", "dusk turned to night".
_BEFORE_PREPOSITION = make_set(
    """day night morning morn dawn dusk noon evening sunrise sunset daybreak twilight darkness turn turns
    turned turning change changes changed changing switch switched switches way compared"""
)
# "To day care", "to night school", "my self esteem".
_COMPOUNDS = make_set(
    """care dream dreams dreaming light trading trade traders shift shifts school schools camp class classes
    club clubs mode vision fall time trips life esteem respect confidence control worth image interest
    defence defense assessment portrait driving service"""
)
_COUNTS = make_set("one two three four five six seven eight nine ten zero")
# "Any one of them" and "any one time" are two words, so these are joined only before what no noun phrase has.
_AFTER_PEOPLE = make_set("else else's who whom whose knows knew know thinks thought said says asked wants")
_AFTER_SOMEONE = make_set(
    "to in at from with has had have is was can could would should might came here there"
)


def with_modern_spelling(words: Sequence[W], keep: Collection[int] = ()) -> tuple[W, ...]:
    """Only where the two words can mean nothing else. The words indexed in `keep` stay."""
    return apply_edits(words, find_old_spellings(words, keep))


def find_old_spellings(words: Sequence[Word], keep: Collection[int]) -> Iterator[Edit]:
    said = list_cores(words)
    is_joined = partial(runs_on, words, longest_pause_s=_LONGEST_PAUSE_S)
    for start, word in enumerate(words):
        first, hyphen, second = said[start].partition("-")
        end = start + 1
        if first not in _FIRST_HALVES or start in keep:
            continue
        if not hyphen and is_joined(end) and end not in keep:
            second, end = said[end], end + 1
        before, after = said[start - 1] * is_joined(start), said[end] if is_joined(end) else ""
        if second and _is_one_word((first + second).removesuffix("'s"), before, after):
            yield Edit(start, end, split_marks(word.word).core[0] + (first + second)[1:])


def _is_one_word(joined: str, before: str, after: str) -> bool:
    if joined in ("today", "tonight"):
        is_numbered = after in _COUNTS or after[:1].isdigit()  # "on to day two"
        return before not in _BEFORE_PREPOSITION and after not in _COMPOUNDS and not is_numbered
    if joined in _PEOPLE:
        return after in _AFTER_PEOPLE or (joined.startswith("some") and after in _AFTER_SOMEONE)
    return joined in _ALWAYS and not ("sel" in joined and after in _COMPOUNDS)

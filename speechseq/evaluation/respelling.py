"""A reference as the model would write it, so that only the words that differ can lower its score."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import product

from speechseq.decoding.marks import plain
from speechseq.decoding.spoken_forms import spoken_forms
from speechseq.errors import SpeechseqError
from speechseq.evaluation.scores.edits import stretches
from speechseq.evaluation.scores.normalising import Normalizer, composed, normalised, strip_annotations
from speechseq.languages import spaced

_LONGEST_EQUIVALENT = 6  # words: "one thousand nine hundred and ninety" is "1990"
_MOST_FORMS = 10
_LONGEST_TO_JOIN = 4  # words
_MARKS = ".,?!;:。"
_CURRENCIES = {"$": "dollars", "£": "pounds", "€": "euros"}

Words = Sequence[str]


def words_of(text: str) -> list[str]:
    """Where a script has no spaces, its characters."""
    words: list[str] = []
    for word in composed(strip_annotations(text, " ")).split():
        cuts = [
            at
            for at in range(1, len(word))
            if not word.isascii() and " " not in spaced(word[at - 1 : at + 1])
        ]
        words += (word[start:end] for start, end in zip([0, *cuts], [*cuts, None], strict=True))
    return words


@dataclass(frozen=True)
class Respeller:
    normalizer: Normalizer
    punctuates: bool  # whether the model writes capitals, marks and digits

    def key(self, words: Words) -> str:
        """The same for texts that differ only in their normalisation, or in where they have spaces."""
        return _key(" ".join(words), self.normalizer)

    def keys(self, words: Words) -> list[str]:
        return [self.key([word]) for word in words]

    def choices(self, reference: Words, output: Words) -> list[list[str]]:
        """The reference in stretches, each with the forms that it may have, the likeliest first.

        Where the two agree there is one form, the output's. Empty if they agree throughout.
        """
        if self.key(reference) == self.key(output):
            return []
        is_cased = (whole := " ".join(reference)) not in (whole.lower(), whole.upper())
        choices: list[list[str]] = []
        done = 0
        for wanted, start, end in self._differences(reference, output):
            # A neighbour may gain or lose its capital or its mark, as the first or last word changes.
            before = list(output[max(start - 1, done) : start]) if self.punctuates else []
            opening_changes = _opens_sentence(spaced(output[:start][-1:])) and not (wanted and end > start)
            after = list(output[end : end + 1]) if self.punctuates and opening_changes else []
            if self.punctuates:
                forms = _written(wanted, output[start:end], before, after, is_cased, self.normalizer)
            else:
                forms = _spoken(wanted, self.normalizer)
                if " ".join(output[start:end]) in forms:
                    continue
            choices += [
                [spaced(output[done : start - len(before)])],
                list(dict.fromkeys(forms))[:_MOST_FORMS],
            ]
            done = end + len(after)
        return [*choices, [spaced(output[done:])]] if choices else []

    def _differences(self, reference: Words, output: Words) -> list[tuple[Words, int, int]]:
        """The reference's words, and the span of the output's that they replace."""
        found = []
        for agrees, meant, heard in stretches(self.keys(reference), self.keys(output)):
            if agrees or self.key(wanted := reference[meant]) == self.key(given := output[heard]):
                continue
            while shared := self._equivalent(wanted, given, at_end=False):
                wanted, given = wanted[shared[0] :], given[shared[1] :]
            start = heard.stop - len(given)
            while shared := self._equivalent(wanted, given, at_end=True):
                wanted, given = wanted[: len(wanted) - shared[0]], given[: len(given) - shared[1]]
            if wanted or given:
                found.append((wanted, start, start + len(given)))
        return found

    def _equivalent(self, wanted: Words, given: Words, at_end: bool) -> tuple[int, int] | None:
        """How many words at one end of each say the same, as "twenty five" and "25" do."""
        ends = [
            [
                self.key(words[len(words) - count :] if at_end else words[:count])
                for count in range(min(len(words), _LONGEST_EQUIVALENT) + 1)
            ]
            for words in (wanted, given)
        ]
        pairs = product(*(range(len(keys)) for keys in ends))
        return max(((i, j) for i, j in pairs if i + j and ends[0][i] == ends[1][j]), key=sum, default=None)


@lru_cache(maxsize=2**14)
def _key(text: str, normalizer: Normalizer) -> str:
    return normalised(text, normalizer).replace(" ", "")


def _spoken(words: Words, normalizer: Normalizer) -> list[str]:
    """In lower-case letters, with numbers spelt out."""
    forms = []
    for text in (" ".join(words), normalised(" ".join(words), normalizer)):
        ways = [_spoken_word(word) for word in text.split()]
        for rank in range(max(map(len, ways), default=1)):
            forms.append(composed(" ".join(way[min(rank, len(way) - 1)] for way in ways)))
    return forms + _compounds(forms[0], "")


def _compounds(text: str, link: str) -> list[str]:
    """With two of its words as one, since "any thing" may be a spelling that the model never uses."""
    gaps = [at for at, character in enumerate(text) if character == " "]
    return [text[:at] + link + text[at + 1 :] for at in gaps if len(gaps) < _LONGEST_TO_JOIN]


def _spoken_word(word: str) -> list[str]:
    unit = _CURRENCIES.get(word[0], "")
    with suppress(SpeechseqError):  # no letters, or none of the Latin alphabet
        return [f"{said} {unit}".rstrip() for (said,) in spoken_forms(word.lower())]
    return [plain(word)]


def _written(
    wanted: Words, given: Words, before: Words, after: Words, is_cased: bool, normalizer: Normalizer
) -> list[str]:
    """With the capitals and marks of the words that they replace, or with other likely ones."""
    typed, lead, old = spaced(wanted), spaced(before), spaced([*before, *given])
    unmarked, mark = lead.rstrip(_MARKS), old[len(old.rstrip(_MARKS)) :]
    body = typed.rstrip(_MARKS) if is_cased else re.sub(r"\bi\b", "I", plain(typed))
    is_capital = _opens_sentence(lead) or spaced(given)[:1].isupper()
    bodies = [_capital(body) if is_capital else body, body]
    if not is_cased:
        bodies.append(" ".join(map(_capital, body.split())))
    if (standard := normalised(typed, normalizer)) != normalised(typed, "basic"):
        bodies.append(_capital(standard) if is_capital else standard)  # digits and American spelling
    bodies += _compounds(bodies[0], "-" * ("-" in spaced(given)))
    if not body:
        forms = [unmarked + mark if lead else "", lead]
    elif given or not lead:
        forms = [*(f"{lead} {each}{mark}" for each in bodies), f"{lead} {bodies[0]}"]
    else:
        forms = [f"{unmarked} {body}{mark}", *(f"{lead} {each}" for each in bodies), f"{unmarked}, {body}"]
    if is_cased and body:
        forms.insert(1, f"{lead} {typed}")
    tail = spaced(after)
    lowered = tail if re.match(r"I\b", tail) else tail[:1].lower() + tail[1:]
    whole = [f"{form} {_capital(tail) if _opens_sentence(form) else lowered}" for form in forms]
    return [spaced(text.split()) for text in (whole[0], f"{forms[0]} {tail}", *whole[1:])]


def _opens_sentence(before: str) -> bool:
    return before.rstrip()[-1:] in ("", ".", "?", "!")


def _capital(text: str) -> str:
    return text[:1].upper() + text[1:]

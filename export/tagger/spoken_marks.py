"""Prose as it is dictated: marks written out as their names, and those names put in the place of nouns."""

from collections import Counter
from collections.abc import Sequence
from random import Random

import torch

from export.tagger.network import TaggerNetwork
from export.tagger.prose import Document, Token
from speechseq.text.edits import make_set

# Each name with its weight. The text has commas for colons and dashes, and full stops for exclamations.
_FOR_MARKS = {
    ",": {"comma": 82, "colon": 9, "semicolon": 3, "dash": 6},
    ".": {"period": 55, "full stop": 33, "exclamation mark": 4, "exclamation point": 4, "new line": 4},
    "?": {"question mark": 1},
}
_BREAKS = {"new line": 4, "new paragraph": 4, "new bullet": 1, "bullet point": 1}
_PAIRS = [
    ("open quote", "close quote"),
    ("begin quote", "end quote"),
    ("quote", "unquote"),
    ("open bracket", "close bracket"),
    ("open parenthesis", "close parenthesis"),
    ("open paren", "close paren"),
]
_EDITS = ["scratch that", "scratch that", "delete last word"]
_NOUNS = {"period": 25, "colon": 18, "comma": 12, "dash": 10, "full stop": 6, "question mark": 6}
_NOUNS |= {"new line": 6, "new paragraph": 4, "bullet point": 4, "semicolon": 3, "exclamation mark": 2}
_NOUNS |= {"exclamation point": 2, "new bullet": 1, "open bracket": 1, "open quote": 1, "hyphen": 2}
_DETERMINERS = make_set("a an the my your our their his its this each every any another no")
_HESITANT = _DETERMINERS | make_set("uh um i we and to of in")  # a comma after one is the transcriber's
_BEFORE_MODIFIER = make_set("and or of with for in about from on has have had")
_VERBS = make_set("do get use take change fix make put keep add move open check try find bring cut")
_LIKE_NOUNS = 25  # for each name


class SpokenMarks:
    def __init__(self, documents: Sequence[Document], network: TaggerNetwork) -> None:
        self._nouns, self._adjectives = _find_nouns_and_adjectives(documents)
        ids = {piece: at for at, piece in enumerate(network.vocabulary)}
        known = sorted(self._nouns & {*ids})
        vectors = torch.nn.functional.normalize(network.pieces.weight)
        self._like: dict[str, list[str]] = {}
        for name in ("period", "colon"):  # the two that end compounds
            nearness = vectors[[ids[noun] for noun in known]] @ vectors[ids[name]]
            self._like[name] = [known[at] for at in nearness.topk(_LIKE_NOUNS).indices]

    def plant_noun(self, tokens: list[Token], chance: Random) -> list[Token]:
        """In place of a noun that is like it in meaning, or that follows what only a noun can follow."""
        said = ["", "", *(token.word.lower() + token.mark for token in tokens), ""]
        name = _choose(_NOUNS, chance)
        likely, places = list[tuple[int, str]](), list[tuple[int, str]]()
        for at, token in enumerate(tokens):
            earlier, before, _, after = said[at : at + 4]
            likely += [(at, like) for like, nouns in self._like.items() if token.word in nouns]
            if token.word in _VERBS and not token.mark and after.rstrip(",.?") == "that":
                likely += [(at, "scratch")]
            is_head = earlier in _DETERMINERS and before.isalpha() and before not in self._nouns
            is_head |= before in self._adjectives
            is_modifier = before in _BEFORE_MODIFIER and not token.mark and after.rstrip(",.?") in self._nouns
            if token.word in self._nouns and (before in _DETERMINERS or is_head or is_modifier):
                places.append((at, name))
        if not (places := likely if likely and chance.random() < 0.5 else places):
            return tokens
        at, name = chance.choice(places)
        return [*tokens[:at], *_write(name, tokens[at]._replace(is_spoken_mark=None)), *tokens[at + 1 :]]


def label_names(tokens: list[Token]) -> list[Token]:
    """The names that stand in the text are words."""
    said = ["", *(token.word.lower() for token in tokens)]
    names = {*_NOUNS, "scratch that"}
    return [
        token._replace(is_spoken_mark=False) if {said[at + 1], " ".join(said[at : at + 2])} & names else token
        for at, token in enumerate(tokens)
    ]


def dictate(tokens: Sequence[Token], chance: Random) -> list[Token]:
    """By someone who says all marks, or only some. The tokens have their pauses."""
    share, result, closing = chance.choice([1, 1, 0.6, 0.3]), list[Token](), ""
    bullet = chance.choice(["bullet point", "new bullet", "new line"]) if chance.random() < 0.08 else ""

    def say(name: str, mark: str) -> None:
        """The name takes over the pause, and a shorter one may come before it."""
        last = result.pop()
        before = chance.expovariate(1 / chance.choice([0.08, 0.08, 0.4]))
        result.append(last._replace(mark="", pause_s=before, ends_turn=False))
        result.extend(_write(name, last._replace(mark=mark, is_spoken_mark=True)))

    for token, following in zip(tokens, [*tokens[1:], None], strict=True):
        if bullet and token.word.lower() in _HESITANT:  # the entries of a list are a few bare words
            continue
        result.append(token)
        if token.mark and closing:
            say(closing, token.mark)
            closing = ""
        is_hesitation = token.mark == "," and token.word.lower() in _HESITANT
        if token.mark and not is_hesitation and chance.random() < share:
            say(_choose(_FOR_MARKS[token.mark], chance), token.mark)
        is_in_phrase = not (token.mark or following is None or token.word.lower() in _HESITANT)
        if bullet and len(token.word) > 3 and chance.random() < 0.4:
            say(bullet, ".")
        elif chance.random() < (0.2 if token.ends_sentence else 0.02 if token.mark else 0):
            say(_choose(_BREAKS, chance), token.mark)
        elif is_in_phrase and chance.random() < 0.012:
            say(chance.choice([*_EDITS, "hyphen", "hyphen"]), "")
        if not closing and chance.random() < (0.03 if token.mark else 0.003):
            opening, closing = chance.choice(_PAIRS)
            say(opening, "")
        elif token.ends_sentence and chance.random() < 0.03:
            say(chance.choice(_EDITS), ".")
    if not result or chance.random() < 0.2:  # a dictation may begin with a name
        name = bullet or chance.choice([*_BREAKS, *_EDITS, *chance.choice(list(_FOR_MARKS.values()))])
        result[:0] = _write(name, Token("", ".", chance.expovariate(1 / 0.4), is_spoken_mark=True))
    hurry = 0.1 if chance.random() < 0.2 else 1
    return [token._replace(pause_s=hurry * (token.pause_s or 0)) for token in result]


def _choose(weights: dict[str, int], chance: Random) -> str:
    return chance.choices(list(weights), list(weights.values()))[0]


def _write(name: str, last: Token) -> list[Token]:
    *first, word = name.split()
    return [*(Token(part, "", 0.08) for part in first), last._replace(word=word)]


def _find_nouns_and_adjectives(documents: Sequence[Document]) -> tuple[set[str], set[str]]:
    """Both often follow a determiner, but only a noun ends its phrase there."""
    every, determined, ending = Counter[str](), Counter[str](), Counter[str]()
    for tokens, _ in documents:
        every.update(token.word for token in tokens)
        for before, token, after in zip(tokens, tokens[1:], tokens[2:], strict=False):
            if before.word in _DETERMINERS and not before.mark and token.word.islower():
                determined[token.word] += 1
                ending[token.word] += bool(token.mark) or after.word in ("of", "is", "was", "in", "that")
    shares = {w: ending[w] / count for w, count in determined.items() if count >= max(0.12 * every[w], 4)}
    nouns = {word for word, share in shares.items() if share >= 0.25 and not word.endswith("s")}
    return nouns, {word for word, share in shares.items() if share < 0.08}
